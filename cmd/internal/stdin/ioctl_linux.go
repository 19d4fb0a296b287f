package stdin

import "golang.org/x/sys/unix"

// countWaitingBytes is the ioctl FIONREAD.
const countWaitingBytes = unix.TIOCINQ
