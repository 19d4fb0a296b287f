package choose

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/query"
)

// Places ranks some of the hosts by the expression's value, false or lowest first, given what hosts have said.
func (c Condition) Places(all, hosts []inventory.Host, said map[string]query.Answers) []provision.Place {
	positions := map[string]int{}
	for i, host := range all {
		positions[host.Name] = i
	}
	places, values := make([]provision.Place, len(hosts)), make([]any, len(hosts))
	var valued []int
	for i, host := range hosts {
		values[i], places[i].Err = c.Value(all, positions[host.Name], said)
	}
	amongBooleans := slices.ContainsFunc(values, func(each any) bool {
		read, _ := orderable(each, false)
		_, isBoolean := read.(bool)
		return isBoolean
	})
	for i := range places {
		if places[i].Err == nil {
			values[i], places[i].Err = orderable(values[i], amongBooleans)
		}
		if places[i].Err = c.concealed(places[i].Err, said); places[i].Err == nil {
			valued = append(valued, i)
		}
	}
	var unordered error
	compare := func(a, b int) int {
		order, err := compareValues(values[a], values[b])
		unordered = cmp.Or(unordered, err)
		return order
	}
	slices.SortStableFunc(valued, compare)
	for n := 1; n < len(valued); n++ {
		places[valued[n]].Rank = places[valued[n-1]].Rank + compare(valued[n], valued[n-1])
	}
	for i := 0; i < len(places) && unordered != nil; i++ {
		places[i].Err = c.concealed(unordered, said)
	}
	return places
}

// orderable reads a cell as the number or the boolean that it spells. Among booleans, 0 and 1 are such too.
func orderable(result any, amongBooleans bool) (any, error) {
	text, isCell := result.(value.Text)
	truth, isTruth := value.SpeltBoolean(string(text))
	if number, spells := value.SpeltNumber(string(text)); isCell && spells && !value.MayBeVersion(string(text)) && (!isTruth || !amongBooleans) {
		return number, nil
	} else if isCell && isTruth {
		return truth, nil
	} else if result == nil || isCell && text == "" {
		return nil, errors.New("it has no value here; give the host one, or write a default with ??")
	} else if value.IsData(result) {
		return nil, fmt.Errorf("it is %s, which has no order", value.Describe(result))
	}
	return result, value.CheckWhole(result)
}

func compareValues(a, b any) (int, error) {
	first, aIsBoolean := a.(bool)
	second, bIsBoolean := b.(bool)
	if same, err := value.Equal(a, b); same && err == nil {
		return 0, nil
	} else if aIsBoolean && bIsBoolean && first != second {
		return map[bool]int{false: -1, true: 1}[first], nil
	}
	order, err := value.Compare(a, b)
	return cmp.Compare(order, 0), err
}
