package hook

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"unicode/utf8"

	"github.com/juju/loggo"
)

// Exec runs a shell command in dir, like [Runner.Run], but without a unit or hook tools.
func Exec(ctx context.Context, logging *loggo.Context, dir, command string) (Result, error) {
	r, job := Runner{Logging: logging}, Job{Command: command}
	if err := job.validate(); err != nil {
		return Result{}, err
	}
	argv, err := job.argv(dir)
	if err != nil {
		return Result{}, err
	}
	return r.execute(ctx, job, dir, argv, append(baseEnvironment(), "PATH="+HostPath()))
}

// Output returns an action's output as a JSON object: the given results, with r's exit code, stdout and stderr.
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
