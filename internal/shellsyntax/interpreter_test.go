package shellsyntax

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAShellGetsErrexitHoweverItIsNamed(t *testing.T) {
	for line, want := range map[string]string{
		"/bin/bash":                         "/bin/bash -e",
		" /bin/sh -":                        "/bin/sh -e -",
		"/bin/bash --":                      "/bin/bash -e --",
		"/bin/bash --norc -x":               "/bin/bash --norc -e -x",
		"/bin/bash --rcfile rc -o pipefail": "/bin/bash --rcfile rc -e -o pipefail",
		"/opt/bin/bash-5.2\r":               "/opt/bin/bash-5.2 -e",
		"/bin/ksh93":                        "/bin/ksh93 -e",
		"/bin/busybox ash":                  "/bin/busybox ash -e",
		"/usr/bin/env zsh":                  "/usr/bin/env zsh -e",
		"/usr/bin/env -S bash -uo pipefail": "/usr/bin/env -S bash -e -uo pipefail",
		"/usr/bin/env -iSbash -x":           "/usr/bin/env -iS bash -e -x",
		"/usr/bin/env --split-string=bash":  "/usr/bin/env -S bash -e",
		"/usr/bin/env -i SHELL=/bin/sh sh":  "/usr/bin/env -i SHELL=/bin/sh sh -e",
		"/usr/bin/sudo -u ash bash":         "/usr/bin/sudo -u ash bash -e",
		"/usr/bin/sudo -u ash python3":      "/usr/bin/sudo -u ash python3",
		"/usr/bin/sudo -u ash -i":           "/usr/bin/sudo -u ash -i",
		"/bin/su app -s /bin/bash":          "/bin/su app -s /bin/bash",
		"/usr/bin/env -Spython3 -u":         "/usr/bin/env -Spython3 -u",
		"/usr/bin/fish":                     "/usr/bin/fish",
		"/bin/busybox awk -f":               "/bin/busybox awk -f",
	} {
		assert.Equal(t, want, strings.Join(InterpreterOf("#!"+line+"\ntrue", nil).WithErrexit(), " "))
	}
	assert.Equal(t, Interpreter{"env", "-S", "sh", "-e", "-x"}, InterpreterOf("#!/bin/python3", []string{"env", "-S", "sh -x"}).WithErrexit())
	assert.Empty(t, InterpreterOf("true", nil).WithErrexit())
}

func FuzzWithErrexit(f *testing.F) {
	f.Add("env -S bash --rcfile")
	f.Add("env -Sbash\t-x")
	f.Fuzz(func(t *testing.T, line string) {
		given := Interpreter(strings.Split(line, " "))
		kept := slices.Clone(given)
		if strict := given.WithErrexit(); given.Shell() == "" {
			assert.Equal(t, kept, strict)
		} else {
			assert.Contains(t, strict, "-e")
		}
		assert.Equal(t, kept, given)
	})
}

func TestAnInterpreterReadsTheScriptsFile(t *testing.T) {
	for given, want := range map[string]string{
		"bash -s": "bash", "sudo -s bash -xs --": "sudo -s bash -x --", "env python3.11 -u -": "env python3.11 -u",
		"sh -": "sh -", "perl -s": "perl -s", "kubectl apply -f - --filename": "kubectl apply -f - --filename",
	} {
		assert.Equal(t, want, strings.Join(Interpreter(strings.Fields(given)).ForFile(), " "))
	}
}
