package recipes

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// fakeKernel keeps these tests from this machine's own. test/vm has a real one.
const fakeKernel = `mount -t tmpfs fake /proc/sys/net && mount -t tmpfs fake /proc/sys/vm && cd /proc/sys
mkdir -p net/ipv4/conf/eth0.10 && printf '1024\t65535\n' >net/ipv4/ip_local_port_range
for key in vm/swappiness net/ipv4/conf/eth0.10/forwarding; do echo 0 >$key; done
cd /`

const ownFile = "/etc/sysctl.d/zz-sub-it.conf"

func TestSettingsHoldNowAndInAFile(t *testing.T) {
	eachShell(t, "sysctl", func(t *testing.T, s *site) {
		const with = `settings = { vm.swappiness = 10, "net.ipv4.ip_local_port_range" = "1024  65535", "net.ipv4.conf.eth0/10.forwarding" = 1 }`
		s.applies(with, "set net.ipv4.conf.eth0/10.forwarding to 1, from 0", "set vm.swappiness to 10, from 0", "write "+ownFile+", for the next boot")
		assert.Equal(t, "1 net.ipv4.conf.eth0/10.forwarding = 1 net.ipv4.ip_local_port_range = 1024 65535 vm.swappiness = 10",
			s.run("cat /proc/sys/net/ipv4/conf/eth0.10/forwarding; sed 1d "+ownFile))

		s.run("echo 60 >/proc/sys/vm/swappiness")
		s.applies(with, "set vm.swappiness to 10, from 60")
		s.applies(`settings = { "vm/swappiness" = 10 }`, "write "+ownFile+", for the next boot")
		assert.Equal(t, "vm/swappiness = 10", s.run("sed 1d "+ownFile))
	}, fakeKernel)
}

func TestASettingThatWouldNotHoldFails(t *testing.T) {
	eachShell(t, "sysctl", func(t *testing.T, s *site) {
		s.fails(`settings = { "vm.swappiness" = 1, "vm.zwappiness" = 1 }`, "the kernel has no vm.zwappiness")
		s.fails(`settings = { "vm/../../../srv/x" = 1 }`, "cannot be the name of a kernel parameter")
		for _, file := range []string{"/etc/sysctl.conf", "/etc/sysctl.d/zzz.conf", "/etc/sysctl.d/zz-sub-another.conf"} {
			s.run("mkdir -p /etc/sysctl.d; printf '#vm.swappiness=1\n-vm.swappiness = 60\n' >" + file)
			s.fails(`settings = { "vm.swappiness" = 1 }`, file+" gives vm.swappiness another value")
			s.run("mv " + file + " /etc/sysctl.d/99-earlier.conf")
		}
		assert.Equal(t, "0 99-earlier.conf", s.run("cat /proc/sys/vm/swappiness; ls /etc/sysctl.d"))
		s.applies(`settings = { "vm.swappiness" = 1 }`, "set vm.swappiness to 1, from 0", "write "+ownFile+", for the next boot")
	}, fakeKernel)
}
