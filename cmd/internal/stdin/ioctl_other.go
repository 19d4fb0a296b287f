//go:build !linux

package stdin

// countWaitingBytes is the ioctl FIONREAD of macOS and the BSDs.
const countWaitingBytes = 0x4004667f
