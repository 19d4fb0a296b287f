package inventory

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/remote"
)

func collectFile(t *testing.T, name, content string) ([]Host, error) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	found, err := Collect(t.Context(), []Stage{FromFile{Path: name}}, Options{Dir: dir})
	if err != nil {
		return nil, err
	}
	return found.Hosts, nil
}

func names(hosts []Host) []string {
	var names []string
	for _, host := range hosts {
		names = append(names, host.Name)
	}
	return names
}

func TestSavedFormsGiveTheSameHosts(t *testing.T) {
	const clean = "Host,Data Center\nweb1,Zürich\nweb2,Oslo\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	require.NoError(t, err)
	want := []listed{
		{"web1", remote.Target{Host: "web1"}, Vars{"data_center": "Zürich"}, nil},
		{"web2", remote.Target{Host: "web2"}, Vars{"data_center": "Oslo"}, nil},
	}
	for name, content := range map[string]string{
		"clean.csv":        clean,
		"windows.CSV":      "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"old-mac.csv":      strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons.csv":   "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"utf16.tsv":        utf16,
		"title.csv":        "Servers 2026,\n,\n" + clean + ",\n\n",
		"title-host.csv":   "Host,\n" + clean,
		"title-quote.csv":  "\"Our\" servers\n" + clean,
		"padded.csv":       " HOSTNAME , \"Data Center\" \n \"web1\" ,\u00a0Zürich\nweb2 , \"Oslo\"",
		"index.csv":        ",host,data_center\n0,web1,Zürich\n1,web2,Oslo\n",
		"two-exports.csv":  clean + "# again\n" + clean,
		"array.json":       `[{"host": "web1", "data_center": "Zürich"}, {"Name": "web2", "Data Center": "Oslo", "rack": null}]`,
		"one-a-line.jsonl": "{\"host\": \"web1\", \"data_center\": \"Zürich\"}\n\n{\"host\": \"web2\", \"data_center\": \"Oslo\"}",
	} {
		t.Run(name, func(t *testing.T) {
			hosts, err := collectFile(t, name, content)
			require.NoError(t, err)
			for i := range hosts {
				hosts[i].Vars["data_center"], _ = value.AsText(hosts[i].Vars["data_center"])
			}
			assert.Equal(t, want, listing(hosts))
		})
	}
}

func TestCellsAndColumns(t *testing.T) {
	web1 := remote.Target{Host: "web1"}
	for _, test := range []struct {
		name, content string
		want          listed
	}{
		{"reach.csv", "host,address,user,port\nweb1,192.0.2.1,deploy,2222.0", listed{"web1", remote.Target{User: "deploy", Host: "192.0.2.1", Port: 2222}, nil, nil}},
		{"twice.csv", "host,user,port\nroot@web1:22,root,22", listed{"root@web1:22", remote.Target{User: "root", Host: "web1", Port: 22}, nil, nil}},
		{"host-first.csv", "name,host\nShop,web1", listed{"web1", web1, Vars{"name": value.Text("Shop")}, nil}},
		{"empty.csv", "host,role\nweb1,", listed{"web1", web1, nil, nil}},
		{"inches.csv", "host,rack\nweb1,19\" wide", listed{"web1", web1, Vars{"rack": value.Text(`19" wide`)}, nil}},
		{"quotes.csv", "host,note\nweb1,\"a; \"\"b\"\" ,\nc\"", listed{"web1", web1, Vars{"note": value.Text("a; \"b\" ,\nc")}, nil}},
		{"cell-called-host.csv", ",host,kind\n0,web1,host", listed{"web1", web1, Vars{"kind": value.Text("host")}, nil}},
		{"types.json", `[{"host": "web1", "id": 9007199254740993, "tags": ["a"]}]`, listed{"web1", web1, Vars{"id": 9007199254740993, "tags": []any{"a"}}, nil}},
		{"words", "# all\n  web1 # the only one\n", listed{"web1", web1, nil, nil}},
	} {
		t.Run(test.name, func(t *testing.T) {
			hosts, err := collectFile(t, test.name, test.content)
			require.NoError(t, err)
			assert.Equal(t, []listed{test.want}, listing(hosts))
		})
	}
}

func TestBadListsNameLineAndCause(t *testing.T) {
	for _, test := range [][3]string{
		{"h", "web1\n-oProxyCommand=x\n", `h:2: "-oProxyCommand=x" is not a host`},
		{"h", "web1,web2", "cannot hold ','"},
		{"h", "web:99999", "1 to 65535"},
		{"h.csv", "host,city\nweb1,Z\xfcrich\n", "h.csv:2: the text is not UTF-8"},
		{"h.csv", "web1,a\nweb2,b\n", "no header row"},
		{"h.csv", "host,Role,role\n", `h.csv:1: two columns are called "role"`},
		{"h.csv", "host,note\nweb1,\"a\nb\"\n,c\n", "h.csv:4: the host cell is empty"},
		{"h.csv", "host,city\nweb1,Paris, Texas\n", "h.csv:2: the row has more cells"},
		{"h.csv", "host,note\nweb1,\"a\nweb2,b\n", "h.csv:2: a quote is never closed"},
		{"h.csv", "host,note\nweb1,\"a\nweb2,\"b\"\n", "h.csv:2: there is text after"},
		{"h.csv", "host,cores\nweb1,4\nTotal,4\n", `h.csv:3: "Total" looks like a row of sums`},
		{"h.csv", "host,user\nroot@web1,deploy\n", "h.csv:2: the user is given as both root and deploy"},
		{"h.csv", "host,address,port\nweb1,192.0.2.1:22,23\n", "h.csv:2: the port is given as both 22 and 23"},
		{"h.csv", "host,user\nweb1,-oX\n", "cannot start with -"},
		{"h.csv", "host,address\nweb1,192.0.2.1\nweb1,192.0.2.2\n", "h.csv:3: web1 has two addresses"},
		{"h.csv", "host\n" + strings.Repeat("a", longestRow+1), "h.csv:2: the row is longer than the limit"},
		{"h.json", "[\n\"web1\",\n]", "h.json:3: invalid character ']'"},
		{"h.json", `["web1"`, "h.json:1: unexpected end"},
		{"h.json", `["web1"] ["web2"]`, "after top-level value"},
		{"h.json", `{"hosts": ["web1"]}`, "among the keys (hosts)"},
		{"h.json", `[{"host": false}]`, "host must be a string"},
		{"h.json", `[{"host": "a", "x": "\u0000"}]`, "NUL byte"},
		{"h.jsonl", "\"web1\"\n5\n", "h.jsonl:2: a host is a string or an object"},
	} {
		_, err := collectFile(t, test[0], test[1])
		assert.ErrorContains(t, err, test[2], "%.80q", test[1])
	}
}

func TestTheLimitOfHostsIsExact(t *testing.T) {
	_, err := Collect(t.Context(), []Stage{FromList{Patterns: []string{fmt.Sprintf("h{1..%d}", MaxHosts), "h1"}}, FromCommand{Script: "echo one-more"}}, Options{})
	var stage *StageError
	require.ErrorAs(t, err, &stage)
	assert.Equal(t, 1, stage.Index)
	assert.ErrorContains(t, err, "262,144")
}

// requireSafe holds whatever a parser lets through to what ssh may be given.
func requireSafe(t *testing.T, host Host) error {
	t.Helper()
	require.NoError(t, host.Target.Check())
	require.False(t, strings.ContainsAny(host.Name, " \t\n;&|$`'\"\\<>(){}*?") || strings.HasPrefix(host.Name, "-"), host.Name)
	return nil
}

func FuzzHost(f *testing.F) {
	for _, seed := range []string{"web1", "a@b@c:22", "[::1]:22", "fe80::1%eth0", "-oX", "[a", "a;b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if host, err := ParseHost(text); err == nil {
			_ = requireSafe(t, host)
			again, err := ParseHost(host.Target.String())
			require.NoError(t, err)
			require.Equal(t, host.Target, again.Target)
		}
	})
}

func FuzzPattern(f *testing.F) {
	for _, seed := range []string{"web{01..20}", "{a,b}{z..x}", "192.0.2.0/30", "2001:db8::/32", "{0..9223372036854775807}", "{{,}}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if pattern, err := parsePattern(text); err == nil {
			require.True(t, 0 < pattern.count && pattern.count <= MaxHosts, pattern.count)
			require.LessOrEqual(t, len(pattern.name(pattern.count-1)), 2*len(text)+39)
		}
	})
}

func fuzzFormat(f *testing.F, format Format, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		err := format.read(text, "", sink{replaces: func(string) bool { return false }, declare: new(value.Names).Add, add: func(found entry) error {
			if found.fault != nil {
				return nil //nolint:nilerr // such a row gives no host
			}
			return requireSafe(t, found.Host)
		}})
		if located, ok := errors.AsType[*lineError](err); ok {
			require.True(t, 0 < located.line && located.line <= 1+strings.Count(text, "\n")+strings.Count(text, "\r"), err)
		}
	})
}

func FuzzTable(f *testing.F) {
	fuzzFormat(f, CSV, "host,port\na,22\n", "t\nname;x\n\"a\" ;\"b\"\"\"", "host\t\n\"", ",host\n1")
}

func FuzzJSON(f *testing.F) {
	fuzzFormat(f, JSON, `["a", {"host": "b", "port": 22}]`, "\"a\"\n{", "[", "]", "\u00a0[", "[1e999]")
}

// Whatever encoding/csv can read, rows reads alike.
func FuzzRows(f *testing.F) {
	f.Add("a,\"b\"\"\nc\",\n\n\"\",d")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\r", "")
		reader := csv.NewReader(strings.NewReader(text))
		reader.FieldsPerRecord = -1
		records, err := reader.ReadAll()
		if err != nil {
			return
		}
		var want, got [][]string
		for _, record := range records {
			for i := range record {
				record[i] = strings.TrimSpace(record[i])
			}
			want = append(want, record)
		}
		rows := rows{rest: text, separator: ','}
		for cells, _, err := rows.next(); !errors.Is(err, io.EOF); cells, _, err = rows.next() {
			require.NoError(t, err)
			got = append(got, cells)
		}
		blank := func(cells []string) bool { return slices.Equal(cells, []string{""}) }
		require.Equal(t, fmt.Sprintf("%q", slices.DeleteFunc(want, blank)), fmt.Sprintf("%q", slices.DeleteFunc(got, blank)))
	})
}
