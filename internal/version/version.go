// Package version says which build this is.
package version

import "golang.org/x/mod/semver"

// Current is this build's version. A release build sets it with -ldflags -X.
var Current = "0.2.0"

// Juju is the version of Juju whose charms and clients Plenum serves.
const Juju = "3.6.0"

// Valid reports whether v is a semantic version, such as 1.2.3.
func Valid(v string) bool { return semver.Canonical("v"+v) == "v"+v }

// Compare orders two versions, as cmp.Compare does. An invalid one is the lowest.
func Compare(a, b string) int { return semver.Compare("v"+a, "v"+b) }
