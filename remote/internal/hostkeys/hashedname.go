package hostkeys

import (
	"bytes"
	"crypto/sha1" // known_hosts defines its hashes as HMAC-SHA1
	"encoding"
	"encoding/base64"
	"hash"
	"strings"
)

// hashedName is a name in known_hosts of the form |1|salt|HMAC. Every host must
// be tried against every one, so the half of the HMAC that depends only on the
// salt is worked out once.
type hashedName struct {
	inner, outer []byte // saved states of SHA-1
	sum          []byte
}

type resumableHash interface {
	hash.Hash
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

func newSHA1() resumableHash { return sha1.New().(resumableHash) } //nolint:forcetypeassert // sha1.New documents it

// parseHashedName returns nil if the field is damaged.
func parseHashedName(field string) *hashedName {
	rest, isVersion1 := strings.CutPrefix(field, "|1|")
	encodedSalt, encodedSum, whole := strings.Cut(rest, "|")
	if !isVersion1 || !whole {
		return nil
	}
	salt, saltErr := base64.StdEncoding.DecodeString(encodedSalt)
	sum, sumErr := base64.StdEncoding.DecodeString(encodedSum)
	if saltErr != nil || sumErr != nil || len(salt) != sha1.Size {
		return nil
	}
	salted := func(pad byte) []byte {
		block := bytes.Repeat([]byte{pad}, sha1.BlockSize)
		for i, each := range salt {
			block[i] ^= each
		}
		digest := newSHA1()
		digest.Write(block)
		state, _ := digest.MarshalBinary() // it cannot fail
		return state
	}
	return &hashedName{inner: salted(0x36), outer: salted(0x5c), sum: sum}
}

// nameHasher tries one name against many hashes, and allocates for none.
type nameHasher struct {
	name, sum []byte
	digest    resumableHash
}

func newNameHasher(name string) *nameHasher {
	return &nameHasher{name: []byte(name), digest: newSHA1()}
}

func (h *nameHasher) matches(hashed *hashedName) bool {
	h.resume(hashed.inner, h.name)
	h.resume(hashed.outer, h.sum)
	return bytes.Equal(h.sum, hashed.sum)
}

func (h *nameHasher) resume(state, text []byte) {
	_ = h.digest.UnmarshalBinary(state) // MarshalBinary made it
	h.digest.Write(text)
	h.sum = h.digest.Sum(h.sum[:0])
}
