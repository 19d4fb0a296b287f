package download

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"math/bits"
	"strconv"
)

// checksum gives the first word that a host's utility prints for the same bytes.
type checksum interface {
	io.Writer
	fmt.Stringer
}

func newChecksum(method string) checksum {
	if method == "cksum" {
		return &cksum{crc: ^uint32(0)}
	}
	return sha256sum{sha256.New()}
}

type sha256sum struct{ hash.Hash }

func (s sha256sum) String() string { return hex.EncodeToString(s.Sum(nil)) }

// cksum is POSIX's CRC. It is the mirror image of hash/crc32's, which the processor
// speeds up, so the bits of each byte are reversed on the way in, and the sum's on the way out.
type cksum struct {
	crc      uint32
	length   uint64
	mirrored []byte
}

func (c *cksum) Write(p []byte) (int, error) {
	c.mirrored = append(c.mirrored[:0], p...)
	rest := c.mirrored
	for ; len(rest) >= 8; rest = rest[8:] {
		binary.BigEndian.PutUint64(rest, bits.Reverse64(binary.LittleEndian.Uint64(rest)))
	}
	for i, b := range rest {
		rest[i] = bits.Reverse8(b)
	}
	c.crc = crc32.Update(c.crc, crc32.IEEETable, c.mirrored)
	c.length += uint64(len(p))
	return len(p), nil
}

func (c *cksum) String() string {
	crc := c.crc
	for length := c.length; length > 0; length >>= 8 {
		crc = crc32.Update(crc, crc32.IEEETable, []byte{bits.Reverse8(byte(length))})
	}
	return strconv.FormatUint(uint64(bits.Reverse32(crc)), 10)
}
