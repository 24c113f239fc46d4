package hook

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"unicode/utf8"

	"github.com/juju/loggo"
)

// Exec runs a shell command in dir as [Runner.Run] would, but for no unit and with no tools.
func Exec(ctx context.Context, logging *loggo.Context, dir, command string) (Result, error) {
	r, job := Runner{CharmDir: dir, Logging: logging}, Job{Command: command}
	argv, err := job.argv(dir)
	if err = cmp.Or(job.validate(), err); err != nil {
		return Result{}, err
	}
	return r.execute(ctx, job, argv, append(baseEnvironment(), "PATH="+hostPath()))
}

// Output returns the JSON object of an action that has set the given results, and ended so.
func (r Result) Output(results map[string]any) json.RawMessage {
	output := map[string]any{}
	maps.Copy(output, results)
	output["return-code"] = r.ExitCode
	for name, data := range map[string][]byte{"stdout": r.Stdout, "stderr": r.Stderr} {
		if !utf8.Valid(data) {
			output[name], output[name+"-encoding"] = base64.StdEncoding.EncodeToString(data), "base64"
		} else if len(data) > 0 {
			output[name] = string(data)
		}
	}
	encoded, _ := json.Marshal(output) // it has only strings, maps and a number
	return encoded
}
