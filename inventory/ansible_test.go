package inventory

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
)

func TestAnsible(t *testing.T) {
	for _, version := range []string{"installed", "2.20"} {
		for name, test := range map[string]func(*testing.T, Options){"groups": testAnsibleGroups, "losses": testAnsibleLosses, "vault": testAnsibleVault} {
			t.Run(version+"/"+name, func(t *testing.T) {
				if version != "installed" {
					t.Setenv("PATH", lab.NeedRelease(t, "ansible-core", version)+":"+os.Getenv("PATH"))
				}
				lab.Need(t, "ansible-inventory")
				options := Options{Dir: t.TempDir()}
				t.Setenv("HOME", options.Dir)
				t.Setenv("LC_ALL", "C.UTF-8")
				test(t, options)
			})
		}
	}
}

func testAnsibleGroups(t *testing.T, options Options) {
	lab.Write(t, filepath.Join(options.Dir, "group_vars", "web.yml"), "workers: 4\n")
	lab.Write(t, filepath.Join(options.Dir, "broken.yml"), "all: [\n")
	lab.Write(t, filepath.Join(options.Dir, "hosts.ini"), `lonely
[web]
web[1:2]
[db]
db1 ansible_host=192.0.2.9 ansible_port=2222 ansible_user=deploy ansible_password=hunter2 port=5432
[kept:children]
db
[live:children]
web
db
`)
	assert.Equal(t, []Host{
		{"web1", remote.Target{Host: "web1"}, Vars{"workers": 4}, []string{"live", "old", "web"}},
		{"web2", remote.Target{Host: "web2"}, Vars{"workers": 4}, []string{"live", "old", "web"}},
		{"db1", remote.Target{User: "deploy", Host: "192.0.2.9", Port: 2222}, Vars{"port": 5432}, []string{"db", "kept", "live", "old"}},
	}, collect(t, options, FromAnsible{Path: "hosts.ini", Group: "live", Groups: []string{"old"}}).Hosts)
	assert.ElementsMatch(t, []string{"lonely", "web1", "web2", "db1"}, names(collect(t, options, FromAnsible{Path: "hosts.ini"}).Hosts))

	for want, stage := range map[string]FromAnsible{
		`did you mean "live"`: {Path: "hosts.ini", Group: "life"}, "ansible-inventory exited": {Path: "broken.yml"}, "no such file": {Path: "absent"},
	} {
		_, err := Collect(t.Context(), []Stage{stage}, options)
		assert.ErrorContains(t, err, want)
	}
	t.Setenv("PATH", options.Dir)
	_, err := Collect(t.Context(), []Stage{FromAnsible{Path: "hosts.ini"}}, options)
	assert.ErrorContains(t, err, "it comes with ansible-core")
}

func testAnsibleLosses(t *testing.T, options Options) {
	lab.Write(t, filepath.Join(options.Dir, "ansible.cfg"), "[defaults]\nverbosity = 3\ndebug = true\nforce_color = true\n[inventory]\nexport = true\n")
	lab.Write(t, filepath.Join(options.Dir, "inv", "made.yml"), "plugin: constructed\ncompose: {made: \"['a' ~ 1]\"}\n")
	lab.Write(t, filepath.Join(options.Dir, "inv", "hosts.yml"), `all:
  hosts: {w1: , w2: }
  vars:
    ansible_ssh_user: deploy
    ansible_user: other
    ansible_connection: ssh
    ansible_ssh_common_args: -J gate
    data: ["{{ base }}/data"]
    tags: {raw: !unsafe "{{ raw }}", key: !vault "$ANSIBLE_VAULT;1.1;AES256\n00"}
`)
	var warnings []string
	options.Warn = func(message string) { warnings = append(warnings, message) }
	assert.Equal(t, Host{"w1", remote.Target{User: "deploy", Host: "w1"}, Vars{
		"data": []any{"{{ base }}/data"}, "made": []any{"a1"}, "tags": map[string]any{"raw": "{{ raw }}"},
	}, []string{"ungrouped"}}, collect(t, options, FromAnsible{Path: "inv"}).Hosts[0])
	require.Len(t, warnings, 3)
	for i, names := range []string{": ansible_ssh_common_args;", ": tags.key;", ": data;"} {
		assert.Contains(t, warnings[i], names)
	}
}

func testAnsibleVault(t *testing.T, options Options) {
	for name, text := range map[string]string{
		"ansible.cfg": "[defaults]\nvault_password_file = pw\nlog_path = log\nverbose_to_stderr = true\n", "pw": "pw\n",
		"é v/hosts":                 "w1 user=deploy\nw2 token=plain\n",
		"é v/group_vars/all.yml":    "---\ndb: {user: app, pin: 0x1000}\ntoken: |\n  a\n  b\n",
		"é v/host_vars/w1.json":     `{"key":"\u00e9", "db pass":"a b", "cl\u00e9":"c"}`,
		"é v/group_vars/unused.yml": "$ANSIBLE_VAULT;1.1;AES256\n00\n",
	} {
		lab.Write(t, filepath.Join(options.Dir, name), text)
	}
	_, err := runAnsible(t.Context(), options, "ansible-vault", "encrypt", "é v/group_vars/all.yml", "é v/host_vars/w1.json")
	require.NoError(t, err)
	secrets := Vars{}
	options.OnSecret = func(name string, value any) { secrets[name] = value }
	hosts := collect(t, options, FromAnsible{Path: "é v/hosts"}).Hosts
	assert.Equal(t, Vars{"db": map[string]any{"user": "app", "pin": 4096}, "token": "a\nb\n", "key": "é", "db pass": "a b", "clé": "c"}, secrets)
	assert.Equal(t, secrets.Under(Vars{"user": "deploy"}), hosts[0].Vars)
	assert.NoFileExists(t, filepath.Join(options.Dir, "log"))
}
