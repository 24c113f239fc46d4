package surface

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"testing"
)

const module = "github.com/plenum-agents/plenum/"

// listed is a package, as go list describes it.
type listed struct {
	ImportPath, Name, Dir, Export string
	GoFiles                       []string
	ImportMap                     map[string]string
}

// list returns packages after those that they import.
func list(t *testing.T, env []string, args ...string) (packages []listed) {
	cmd := exec.Command("go", append([]string{"list", "-deps", "-json=ImportPath,Name,Dir,Export,GoFiles,ImportMap"}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listed
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}
