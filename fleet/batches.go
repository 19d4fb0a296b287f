package fleet

import (
	"strconv"
	"strings"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// batches returns nil if the file's own are to be used.
func (o StepOptions) batches() (batches []provision.Batch, err error) {
	sizes := splitList(o.Batches)
	if o.Batches != nil && len(sizes) == 0 {
		return nil, badInput("--batches is empty; give it sizes, such as 1,25%%")
	}
	for _, text := range sizes {
		number, percent := strings.CutSuffix(text, "%")
		size, err := strconv.Atoi(number)
		if err != nil || size < 1 || size > inventory.MaxHosts || percent && size > 100 {
			return nil, badInput("--batches: %.40q is neither a number of hosts from 1 to 262,144 nor a percentage from 1%% to 100%%", text)
		}
		batches = append(batches, provision.Batch{Size: size, Percent: percent})
	}
	return batches, nil
}
