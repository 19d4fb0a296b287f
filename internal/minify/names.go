package minify

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

var (
	// ownName matches where a script defines a function, or sets a variable, with an underscore in
	// its name. Variables that start with l are left out, since eval builds some of their names.
	ownName = regexp.MustCompile(`\b(?:([a-z]+_[a-z_]+)\(\)|([a-km-z][a-z]*_[a-z]+)=)`)
	word    = regexp.MustCompile(`\w+`)
)

// ShortNames renames a script's own functions and variables, but for those that its caller names.
func ShortNames(script, caller string) string {
	short := map[string]string{}
	for _, found := range ownName.FindAllStringSubmatch(script, -1) {
		if name := found[1] + found[2]; short[name] == "" {
			short[name] = "Q" + strconv.FormatInt(int64(len(short)), 36)
		}
	}
	for name := range strings.FieldsFuncSeq(caller, separatesNames) {
		delete(short, name)
	}
	return word.ReplaceAllStringFunc(script, func(name string) string { return cmp.Or(short[name], name) })
}
