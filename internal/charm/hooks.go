package charm

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
)

// hookPath matches what a unit agent may run.
var hookPath = regexp.MustCompile(`^(dispatch|actions/[a-z0-9-]+|hooks/(` +
	`install|start|config-changed|upgrade-charm|stop|remove|update-status|` +
	`leader-(elected|deposed|settings-changed)|collect-metrics|meter-status-changed|` +
	`(pre|post)-series-upgrade|secret-(changed|rotate|expired|remove)|` +
	`[^/]+-relation-(created|joined|changed|departed|broken)|[^/]+-storage-(attached|detaching)))$`)

// hookFiles returns the files behind dispatch, the hooks and the actions.
func hookFiles(t tree) []string {
	var files []string
	for name := range t {
		if !hookPath.MatchString(name) {
			continue
		}
		if target, ok := t.file(name); ok {
			files = append(files, target)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// checkInterpreters refuses scripts that the kernel would fail to start with an
// error that hides the cause, such as "no such file or directory".
func checkInterpreters(t tree) error {
	for _, name := range hookFiles(t) {
		head, err := t[name].head(256)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		line, _, _ := bytes.Cut(head, []byte("\n"))
		if bytes.HasPrefix(line, []byte("#!")) && bytes.Contains(line, []byte("\r")) {
			return fmt.Errorf("%s:1: a script with Windows (CRLF) line ends cannot run; "+
				"save it with Unix (LF) line ends", name)
		}
		for _, mark := range []string{"\ufeff", "\xff\xfe", "\xfe\xff"} {
			if bytes.HasPrefix(line, []byte(mark)) {
				return fmt.Errorf("%s:1: a script that starts with a byte order mark cannot run; "+
					"save it as UTF-8 without one", name)
			}
		}
	}
	return nil
}
