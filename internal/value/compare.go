package value

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// alike returns two values as one type: two numbers, booleans, strings or Versions,
// or else as they are. Text gives way to the other's type, and any text to a Version.
func alike(a, b any) (x, y any, err error) {
	if x, err = readAs(b, a); err == nil {
		y, err = readAs(a, b)
	}
	if _, broken := errors.AsType[Broken](err); err != nil && !broken {
		err = fmt.Errorf("cannot compare with %s: %w", Describe(typedOne(a, b)), err)
	}
	return x, y, err
}

// typedOne returns the one of two values that sets the type of their comparison.
func typedOne(a, b any) any {
	_, isVersion := b.(Version)
	if _, isText := a.(Text); isText || isVersion {
		return b
	}
	return a
}

func readAs(model, v any) (any, error) {
	if broken, is := v.(Broken); is {
		return nil, broken
	} else if _, isVersion := model.(Version); isVersion && v != nil {
		return ParseVersion(v)
	}
	if text, untyped := v.(Text); untyped {
		if _, isBoolean := model.(bool); isBoolean {
			return Truth(v)
		} else if number, isNumber := numberOf(model); isNumber {
			return numberBeside(text, number)
		} else if word, _ := model.(string); (word == "true" || word == "false") && strings.EqualFold(string(text), word) { // as spreadsheets write it
			return word, nil
		}
		return string(text), nil
	} else if number, is := numberOf(v); is {
		return number, nil
	}
	return v, nil
}

// numberBeside reads a text as a number, unless it is such as 1.10, and would compare otherwise as a version.
func numberBeside(text Text, other any) (any, error) {
	number, err := Number(text)
	if _, isFraction := other.(float64); err != nil || !isFraction || !MayBeVersion(string(text)) {
		return number, err
	}
	asNumber, _ := compareNumbers(number, other)
	version, _ := ParseVersion(text) // MayBeVersion has seen that it is one
	if asVersion, err := Compare(version, Format(other)); err == nil && cmp.Compare(asVersion, 0) != asNumber {
		return nil, Unfit("%s may be a number or a version; put it in float(), or both in version() and the number in quotes", Describe(text))
	}
	return number, nil
}

var paddedFraction = regexp.MustCompile(`^[1-9]\d*\.\d*[1-9]0+$`)

// MayBeVersion reports whether a number's spelling has a last 0 that only a version needs.
func MayBeVersion(spelling string) bool { return paddedFraction.MatchString(spelling) }

var paddedWhole = regexp.MustCompile(`^0\d+$`)

// CheckLiteral refuses a number in an expression or a template that was likely meant as it is spelt.
func CheckLiteral(spelling string) error {
	if MayBeVersion(spelling) || paddedWhole.MatchString(spelling) {
		return Unfit("the number %s would lose a 0; leave that out, or write %[1]q, and compare versions with version()", spelling)
	}
	return nil
}

func cannotCompare(a, b any) error {
	if a == nil || b == nil {
		return notA(nil, "neither less nor more than anything")
	}
	cure := ""
	for _, pair := range [][2]any{{a, b}, {b, a}} {
		text, isText := pair[0].(string)
		_, spellsNumber := SpeltNumber(text)
		if _, isNumber := numberOf(pair[1]); isText && isNumber && spellsNumber {
			cure = "; put quotes around both or neither, or give both one type with int(), float() or string()"
		} else if _, isBoolean := pair[1].(bool); isText && isBoolean {
			cure = "; put quotes around both or neither"
		}
	}
	return Unfit("cannot compare %s with %s%s", Describe(a), Describe(b), cure)
}

func compareNumbers(a, b any) (order int, both bool) {
	x, xWhole := a.(int)
	y, yWhole := b.(int)
	if xWhole && yWhole {
		return cmp.Compare(x, y), true
	}
	p, pFraction := a.(float64)
	q, qFraction := b.(float64)
	switch {
	case pFraction && qFraction:
		return cmp.Compare(p, q), true
	case xWhole && qFraction:
		return compareMixed(x, q), true
	case pFraction && yWhole:
		return -compareMixed(y, p), true
	}
	return 0, false
}

// compareMixed is exact, though a float holds only 53 bits of a whole number.
func compareMixed(whole int, fraction float64) int {
	if order := cmp.Compare(float64(whole), fraction); order != 0 {
		return order
	}
	return new(big.Float).SetInt64(int64(whole)).Cmp(big.NewFloat(fraction))
}

// Equal fails for values of two types, unless one is nil. Whole numbers and floats are one type.
func Equal(a, b any) (bool, error) {
	if x, isString := a.(string); isString { // the usual case, at no cost
		if y, isString := b.(string); isString {
			return x == y, nil
		}
	}
	x, y, err := alike(a, b)
	if err != nil || x == nil || y == nil {
		return err == nil && x == nil && y == nil, err
	} else if order, both := compareNumbers(x, y); both {
		return order == 0, nil
	} else if version, is := x.(Version); is {
		order, err := version.compare(y.(Version)) //nolint:forcetypeassert // they are alike
		return order == 0, err
	}
	switch p, q := reflect.ValueOf(x), reflect.ValueOf(y); {
	case p.Kind() == reflect.Slice && q.Kind() == reflect.Slice:
		return equalLists(p, q)
	case p.Kind() == reflect.Map && q.Kind() == reflect.Map:
		return equalTables(p, q)
	case p.Type() == q.Type():
		return reflect.DeepEqual(x, y), nil
	}
	return false, cannotCompare(x, y)
}

func equalLists(a, b reflect.Value) (equal bool, err error) {
	equal = a.Len() == b.Len()
	for i := 0; equal && i < a.Len(); i++ {
		equal, err = Equal(a.Index(i).Interface(), b.Index(i).Interface())
	}
	return equal, err
}

func equalTables(a, b reflect.Value) (bool, error) {
	byName := func(table reflect.Value) map[string]any {
		entries := make(map[string]any, table.Len())
		for key, item := range table.Seq2() {
			entries[Format(key.Interface())] = item.Interface()
		}
		return entries
	}
	x, y := byName(a), byName(b)
	keys := slices.Sorted(maps.Keys(x))
	if !slices.Equal(keys, slices.Sorted(maps.Keys(y))) {
		return false, nil
	}
	for _, key := range keys {
		if equal, err := Equal(x[key], y[key]); !equal {
			return false, err
		}
	}
	return true, nil
}

// Contains reports whether a list has an item. A list may mix types, so it
// fails only if the item can be compared with none of the list's.
func Contains(list, wanted any) (bool, error) {
	var first error
	compared := false
	for _, each := range reflect.ValueOf(list).Seq2() {
		item := each.Interface()
		equal, err := Equal(wanted, item)
		if _, broken := errors.AsType[Broken](err); equal || broken {
			return equal, err
		}
		first, compared = cmp.Or(first, err), compared || err == nil && item != nil
	}
	if compared {
		return false, nil
	}
	return false, first
}

// Compare orders two numbers, texts or Versions. It fails for two texts that look like
// numbers or versions, since "12" comes before "9".
func Compare(a, b any) (int, error) {
	x, y, err := alike(a, b)
	if err != nil {
		return 0, err
	} else if order, both := compareNumbers(x, y); both {
		return order, nil
	}
	switch x := x.(type) {
	case Version:
		if y, is := y.(Version); is {
			return x.compare(y)
		}
	case string:
		if y, is := y.(string); is {
			return strings.Compare(x, y), checkOrderOfText(x, y)
		}
	}
	if x != nil && reflect.TypeOf(x) == reflect.TypeOf(y) {
		return 0, Unfit("%s and %s have no order", Describe(x), Describe(y))
	}
	return 0, cannotCompare(x, y)
}

var (
	numberOrVersion = regexp.MustCompile(`^\s*([-+]?\.?|[vV]|\d+:)\d+([.,]\d+)*([-+~._]?[A-Za-z\d]+)*%?\s*$`)
	// date is year first, with padding, so that it has the order of its text.
	date = regexp.MustCompile(`^\d{4}-\d\d(-\d\d([T ].*)?)?$`)
	// otherDate has its year last.
	otherDate = regexp.MustCompile(`^\d\d?(/\d\d?/\d\d(\d\d)?|[-.]\d\d?[-.](19|20)\d\d|[- ][A-Za-z]{3}[- ]\d{2,4})( .*)?$`)
	withUnit  = regexp.MustCompile(`^\s*(\d+(\.\d+)?([KMGTP]i?B?|%)|\d{1,3}(,\d{3})+)\s*$`)
)

// LooksOrdered reports whether a text looks like a number or a version, whose order is not that of its characters.
func LooksOrdered(text string) bool {
	return strings.ContainsAny(text[:min(2, len(text))], "0123456789.") && numberOrVersion.MatchString(text) && !date.MatchString(text)
}

func checkOrderOfText(a, b string) error {
	if otherDate.MatchString(a) && startsWithDigit(b) || otherDate.MatchString(b) && startsWithDigit(a) {
		return Unfit(`%s and %s look like dates, which have the order of their text only as 2026-01-31; read one with a layout, as in date(X, "1/2/2006")`, Describe(a), Describe(b))
	} else if !LooksOrdered(a) || !LooksOrdered(b) {
		return nil
	}
	x, xErr := netip.ParseAddr(a)
	y, yErr := netip.ParseAddr(b)
	if xErr == nil && yErr == nil && x.Compare(y) == strings.Compare(a, b) { // as hosts' names often are
		return nil
	}
	return OrderOfTextError(a, b)
}

func startsWithDigit(text string) bool { return text != "" && '0' <= text[0] && text[0] <= '9' }

// OrderOfTextError says that two texts were about to be ordered by their characters.
func OrderOfTextError(a, b string) error {
	if withUnit.MatchString(a) || withUnit.MatchString(b) {
		return Unfit(`%s and %s look like amounts, and as text "12G" comes before "9G"; have both as plain numbers of one unit`, Describe(a), Describe(b))
	}
	return Unfit(`%s and %s look like numbers or versions, and as text "12" comes before "9"; put them in version(), or in int() or float()`, Describe(a), Describe(b))
}

// Unique returns a list without the items that equal an earlier one.
func Unique(items []any) []any {
	unique, seen := []any{}, map[string][]any{}
	for _, item := range items {
		spelling := Format(item)
		if !slices.ContainsFunc(seen[spelling], func(earlier any) bool { equal, _ := Equal(earlier, item); return equal }) {
			unique, seen[spelling] = append(unique, item), append(seen[spelling], item)
		}
	}
	return unique
}
