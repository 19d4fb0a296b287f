// Package steps holds what several kinds of server share.
package steps

// Install is a once-step that installs a Debian package.
Install: {
	#package: string

	name: "install-\(#package)"
	cmd:  "apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y \(#package)"
}
