// Command sub builds and checks servers over SSH, with plain shell.
package main

import (
	"os"

	"github.com/sub/sub/cmd"
)

func main() { os.Exit(cmd.Main(os.Args[1:])) }
