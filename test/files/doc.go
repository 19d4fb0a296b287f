// Package files tests uploads and reboots on real sshd hosts, through the binary.
package files
