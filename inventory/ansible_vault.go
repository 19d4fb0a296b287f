package inventory

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
)

// vault is what Ansible decrypted to list an inventory. Its JSON does not say which
// vars came from there, so they are looked up in the text, be that YAML, JSON or INI.
type vault struct {
	text        string
	keys, words map[string]bool
}

var (
	decrypting = regexp.MustCompile(`(?m)^Trying to use vault secret=.*? to decrypt (.+)$`)
	vaultKey   = regexp.MustCompile(`([^\s"':={}\[\],]+)["']?\s*[:=]`)
	vaultWord  = regexp.MustCompile(`[\w./-]+`)
	// wordEscape is an escape that may stand for an ASCII letter, or join two lines.
	wordEscape = regexp.MustCompile(`\\((x|u00|U000000)[2-7]|/|\r?\n)`)
	// plainWord is a value that only such an escape can spell otherwise.
	plainWord = regexp.MustCompile(`^[A-Za-z/][\w./-]*$`)
)

// openVault reads the encrypted files that the log of ansible-inventory names.
func openVault(ctx context.Context, options Options, log string) (vault, error) {
	var files []string
	for _, match := range decrypting.FindAllStringSubmatch(log, -1) {
		files = append(files, match[1])
	}
	slices.Sort(files)
	files = slices.DeleteFunc(slices.Compact(files), func(path string) bool { return !encryptedWhole(path) })
	if len(files) == 0 || options.OnSecret == nil {
		return vault{}, nil
	}
	text, err := runAnsible(ctx, options, append([]string{"ansible-vault", "view", "--"}, files...)...)
	if err != nil {
		return vault{}, fmt.Errorf("cannot tell which vars to mask: %w", err)
	}
	v := vault{text, map[string]bool{}, map[string]bool{}}
	for _, match := range vaultKey.FindAllStringSubmatch(text, -1) {
		v.keys[match[1]] = true
	}
	for _, word := range vaultWord.FindAllString(text, -1) {
		v.words[word] = true
	}
	if wordEscape.MatchString(text) {
		v.words = nil // any may be there
	}
	return v, nil
}

// encryptedWhole is false for the place of an inline value, which the log names in the same way.
func encryptedWhole(path string) bool {
	const header = "$ANSIBLE_VAULT"
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(header))))
	return string(start) == header
}

// mayHoldKey errs towards yes for a name such as "db pass", which quotes and escapes can respell.
func (v vault) mayHoldKey(name string) bool {
	if vaultWord.FindString(name) == name {
		return v.keys[name]
	}
	return strings.Contains(v.text, name) || strings.Contains(v.text, `\`) || strings.Contains(v.text, "''")
}

// mayHold is true of a var whose name is a key in the vault, unless its value is plainly not there.
func (v vault) mayHold(name string, value any) bool {
	text, _ := value.(string)
	return v.text != "" && v.mayHoldKey(name) && (v.words == nil || v.words[text] || !plainWord.MatchString(text))
}
