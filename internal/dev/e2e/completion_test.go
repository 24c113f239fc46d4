package e2e_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestCompletion(t *testing.T) {
	t.Parallel()
	c := e2etest.Bootstrap(t)
	c.Run("deploy", c.Charm("web", "provides: {site: http}", ""))
	c.Run("offer", "web:site")
	const names, files = " :4", ":0" // what the shell is told to do besides
	for line, want := range map[string]string{
		"config ":                  "web" + names,
		"config -m controller ":    names[1:],
		"config web ":              files,
		"remove-unit web/1 w":      "web/0" + names,
		"ssh ":                     "web/0 0" + names,
		"exec --unit ":             "web/0" + names,
		"add-unit web --to ":       "0" + names,
		"status -m ":               "controller default" + names,
		"status -m local:d":        "local:default" + names,
		"status -m nowhere:":       names[1:],
		"status --format ":         "tabular json yaml line oneline short summary" + names,
		"switch ":                  "local controller default" + names,
		"consume ":                 "default.web" + names,
		"engine why m":             "model machine-0" + names,
		"deploy ":                  files,
		"deploy x.yaml --overlay ": files,
		"export-b":                 "export-bundle" + names,
	} {
		output := c.Run(append([]string{"__completeNoDesc"}, strings.Split(line, " ")...)...)
		if got := strings.Join(strings.Fields(output), " "); got != want {
			t.Errorf("plenum %s completes to %q, want %q", line, got, want)
		}
	}
	output, err := exec.Command("bash", "-c", c.Run("completion", "bash")+"\ncomplete -p plenum").CombinedOutput()
	if err != nil {
		t.Errorf("bash does not take the script: %v\n%s", err, output)
	}
}
