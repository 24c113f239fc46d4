// Package surface has the tests of what the module promises to programs that import it.
package surface
