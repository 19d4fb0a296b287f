package inventory

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/remote"
)

func TestAnsible(t *testing.T) {
	for _, version := range []string{"installed", "2.20"} {
		for name, test := range map[string]func(*testing.T, Options){
			"groups": testAnsibleGroups, "losses": testAnsibleLosses, "vault": testAnsibleVault, "spelling": testAnsibleSpelling, "playbook": testAnsiblePlaybookDir,
		} {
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
	lab.Write(t, filepath.Join(options.Dir, "slip.yml"), "web: {hosts: {web1: }}\nfrozen: {host: {web1: }}\n")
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
	assert.Equal(t, []listed{
		{"web1", remote.Target{Host: "web1"}, Vars{"workers": 4}, []string{"live", "old", "web"}},
		{"web2", remote.Target{Host: "web2"}, Vars{"workers": 4}, []string{"live", "old", "web"}},
		{"db1", remote.Target{User: "deploy", Host: "192.0.2.9", Port: 2222}, Vars{"port": 5432}, []string{"db", "kept", "live", "old"}},
	}, listing(collect(t, options, FromAnsible{Path: "hosts.ini", Group: "live", Groups: []string{"old"}}).Hosts))
	assert.ElementsMatch(t, []string{"lonely", "web1", "web2", "db1"}, names(collect(t, options, FromAnsible{Path: "hosts.ini"}).Hosts))

	for want, stage := range map[string]FromAnsible{
		`did you mean "live"`: {Path: "hosts.ini", Group: "life"}, "ansible-inventory exited": {Path: "broken.yml"}, "no such file": {Path: "absent"},
		"Skipping unexpected key (host)": {Path: "slip.yml"},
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
    ansible_become: true
    ansible_python_interpreter: python3
    pw: !vault "$ANSIBLE_VAULT;1.1;AES256\n00"
    raw: !unsafe "{{ raw }}"
    data: ["{{ base }}/data"]
    tags: {raw: !unsafe "{{ raw }}", key: !vault "$ANSIBLE_VAULT;1.1;AES256\n00"}
`)
	var warnings []string
	options.Warn = func(message string) { warnings = append(warnings, message) }
	options.Scope.Defaults = Vars{"pw": "changeme"}
	host := options.Scope.Apply(collect(t, options, FromAnsible{Path: "inv"}).Hosts)[0]
	assert.Equal(t, "deploy", host.Target.User)
	assert.Contains(t, host.Target.Refusal, `ignore = ["ansible_ssh_common_args"]`)
	assert.Equal(t, remote.Env{"made": `["a1"]`, "raw": "{{ raw }}"}, host.Vars.Env())
	assert.Equal(t, map[string]string{"made": `["a1"]`, "pw": "changeme", "raw": "{{ raw }}", "data": `["{{ base }}/data"]`, "tags": `{"raw":"{{ raw }}"}`}, host.Vars.Texts())
	assert.Contains(t, whyBroken(t, host, "pw"), "inv: the var pw holds a value that is encrypted inline")
	require.Len(t, warnings, 4)
	for i, names := range []string{": ansible_become;", ": ansible_ssh_common_args;", ": data", ": pw, tags"} {
		assert.Contains(t, warnings[i], names)
	}
}

func testAnsibleSpelling(t *testing.T, options Options) {
	lab.Write(t, filepath.Join(options.Dir, "hosts"), `[web]
w1 a=3.10 b="3.10" cured='"3.10"' debug=false rack=7 plain=3.1
[web:vars]
c = 3.10
quoted="3.10"
[spare]
`)
	lab.Write(t, filepath.Join(options.Dir, "group_vars", "web", "main.yml"), `word: "false"
py: &py 3.10
deep: {all: [3.9, *py]}
mode: 0644
at: 22:30
phone: +47123
kept: ["3.10", 3.1, 2.0, 0]
unset:
`)
	found := collect(t, options, FromAnsible{Path: "hosts"})
	host := found.Hosts[0]
	for name, want := range map[string]string{
		"a": `hosts:2: a holds the number 3.10, which would arrive as 3.1; write '"3.10"'`, "b": "hosts:2", "c": `hosts:4: c holds the number 3.10, which would arrive as 3.1; write "3.10"`,
		"py": "group_vars/web/main.yml:2: py", "deep": "main.yml:2: deep", "mode": "0644, which would arrive as 420",
		"at": "22:30, which would arrive as 1350", "phone": "+47123",
	} {
		assert.Contains(t, whyBroken(t, host, name), want)
		delete(host.Vars, name)
	}
	assert.Equal(t, Vars{
		"cured": value.Text("3.10"), "quoted": value.Text("3.10"), "debug": value.Text("false"), "rack": 7, "plain": 3.1,
		"word": "false", "kept": []any{"3.10", 3.1, 2.0, 0},
	}, host.Vars)
	assert.NoError(t, found.Names.CheckGroup("spare"))
	missing, _ := found.Names.MissingVar([]string{"unset"})
	assert.Empty(t, missing)
}

func testAnsiblePlaybookDir(t *testing.T, options Options) {
	root := options.Dir
	for name, text := range map[string]string{"inventories/prod/hosts": "w1", "host_vars/w1.yml": "workers: 16", "sub/sub.toml": ""} {
		lab.Write(t, filepath.Join(root, name), text)
	}
	assert.Equal(t, Vars{"workers": 16}, collect(t, options, FromAnsible{Path: "inventories/prod"}).Hosts[0].Vars)

	options.Dir = filepath.Join(root, "sub")
	stage := FromAnsible{Path: "../inventories/prod/hosts"}
	for dir, want := range map[string]string{"": `../host_vars only for a playbook beside it; to read it, set playbook_dir = ".."`, "absent": "absent is not a folder"} {
		stage.PlaybookDir = dir
		_, err := Collect(t.Context(), []Stage{stage}, options)
		assert.ErrorContains(t, err, want)
	}
	for dir, want := range map[string]any{"..": 16, ".": nil} {
		stage.PlaybookDir = dir
		assert.Equal(t, want, collect(t, options, stage).Hosts[0].Vars["workers"])
	}
}

func TestASettingThatCannotBeFollowedRefusesItsHost(t *testing.T) {
	encrypted := map[string]any{"__ansible_vault": "00"}
	for _, test := range []struct {
		setting string
		value   any
		ssh     string
		refused bool
	}{
		{"ansible_connection", "local", "", true},
		{"ansible_connection", "community.docker.docker", "-l root", true},
		{"ansible_connection", "{{ how }}", "", true},
		{"ansible_connection", "ansible.builtin.ssh", "", false},
		{"ansible_host", "{{ ip }}", "", true},
		{"ansible_ssh_host", encrypted, "", true},
		{"ansible_port", "{{ port }}", "-l root", true},
		{"ansible_port", "{{ port }}", "-p 22", false},
		{"ansible_user", encrypted, "-o User=root", false},
		{"ansible_ssh_private_key_file", "key", "", true},
		{"ansible_private_key_file", "key", "-i other", false},
		{"ansible_ssh_common_args", "", "", false},
		{"ansible_ssh_common_args", `-o ProxyCommand="ssh -W %h:%p -q gate"`, "-J gate", false},
		{"ansible_ssh_common_args", "-J gate -o HostKeyAlias=a", "-J gate", true},
		{"ansible_ssh_common_args", "{{ args }}", "-J gate", true},
		{"ansible_ssh_extra_args", "-J gate", "-i key", true},
		{"ansible_ssh_extra_args", "<(x)", "-i key", true},
		{"ansible_scp_extra_args", "-O", "", false},
		{"ansible_password", encrypted, "", false},
		{"ansible_become", true, "", false},
	} {
		flags, err := remote.ParseFlags(strings.Fields(test.ssh)...)
		require.NoError(t, err)
		settings := Vars{test.setting: test.value}
		hosts := ansibleHosts{cover: newSSHCover(flags, []Vars{settings}), losses: map[ansibleLoss]map[string]bool{}}
		found := hosts.reach("w1", settings)
		require.NoError(t, found.fault)
		assert.Equal(t, test.refused, found.Target.Check() != nil, "%v", test)
		hosts.stage.Ignore = []string{test.setting}
		assert.Equal(t, remote.Target{Host: "w1"}, hosts.reach("w1", settings).Target, "%v", test)
	}
}

func TestOneJumpHostDoesNotStandForTwo(t *testing.T) {
	const setting = "ansible_ssh_common_args"
	flags, err := remote.ParseFlags("-J", "oslo")
	require.NoError(t, err)
	cover := newSSHCover(flags, []Vars{{setting: "-J oslo"}, {setting: "-J bergen"}})
	assert.True(t, cover.covers(setting, "-J oslo"))
	assert.False(t, cover.covers(setting, "-J bergen"))
}

func FuzzAnsibleTexts(f *testing.F) {
	for _, seed := range []string{"a: &a [*a, 3.10]", "? [0644]\n: {b: -1.50}", "[g:vars]\na = '3.10'\n[g]\nh b=[1.10] c=", "-o 'A b' $(x) <(y)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		texts := ansibleTexts{map[numberInVar]string{}, map[string]bool{}}
		texts.scanYAML("f", text)
		texts.scanINI("f", text)
		for held, why := range texts.respelled {
			require.Equal(t, why, texts.whyRespelled(held.name, []any{nil, held.number}))
		}
		require.NotContains(t, optionsOf("ansible_ssh_args", text), "")
	})
}

func testAnsibleVault(t *testing.T, options Options) {
	for name, text := range map[string]string{
		"ansible.cfg": "[defaults]\nvault_password_file = pw\nlog_path = log\nverbose_to_stderr = true\n", "pw": "pw\n",
		"é v/hosts":                 "w1 user=deploy\nw2 token=plain\n",
		"é v/group_vars/all.yml":    "---\ndb: {user: app, pin: 0x1000}\ntoken: |\n  a\n  b\nurl: 'pw@{{ db }}'\npin: 12.340\n",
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
	assert.Equal(t, Vars{"db": map[string]any{"user": "app", "pin": 4096}, "token": "a\nb\n", "key": "é", "db pass": "a b", "clé": "c", "url": "pw@{{ db }}", "pin": 12.34}, secrets)
	assert.Equal(t, secrets.Under(Vars{"user": value.Text("deploy")}).Texts(), hosts[0].Vars.Texts())
	assert.Contains(t, whyBroken(t, hosts[0], "url"), "the var url holds Jinja")
	assert.Equal(t, "a file that Vault encrypts holds a number in pin that would lose its spelling; put it in quotes", whyBroken(t, hosts[0], "pin"))
	assert.NoFileExists(t, filepath.Join(options.Dir, "log"))
}
