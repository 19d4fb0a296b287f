//go:build bench

// Floor is the least that any tool can do. It logs in to every host at once, gives
// each host's sh the same script, and keeps no ledger.
//
//	floor KEY KNOWN_HOSTS SCRIPT HOST:PORT...
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

func main() {
	key := must(ssh.ParsePrivateKey(must(os.ReadFile(os.Args[1]))))
	config := &ssh.ClientConfig{
		User:            "root",
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyCallback: must(knownhosts.New(os.Args[2])),
	}
	script := must(os.ReadFile(os.Args[3]))
	var hosts sync.WaitGroup
	for _, address := range os.Args[4:] {
		hosts.Go(func() {
			session := must(must(ssh.Dial("tcp", address, config)).NewSession())
			session.Stdin = bytes.NewReader(script)
			fmt.Printf("%s", must(session.Output("sh")))
		})
	}
	hosts.Wait()
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
