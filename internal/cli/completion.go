package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// completionTimeout keeps a controller that is down from freezing the shell.
const completionTimeout = 3 * time.Second

func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a shell completion script",
		Long: `Print a shell completion script. It completes commands and flags, and the names of controllers,
models, applications, units, machines and offers. Bash needs the package bash-completion.`,
		Example: `  plenum completion bash >~/.local/share/bash-completion/completions/plenum
  plenum completion zsh >"${fpath[1]}/_plenum"
  plenum completion fish >~/.config/fish/completions/plenum.fish`,
		ValidArgs: []string{"bash", "zsh", "fish"},
		Args:      cobra.MatchAll(argCount(1, 1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root, out := cmd.Root(), cmd.OutOrStdout(); args[0] {
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			default:
				return root.GenBashCompletionV2(out, true)
			}
		},
	}
}

// completionUsage replaces the usage line, for completion, of commands whose placeholders do not
// say what kind of name they take.
var completionUsage = map[string]string{
	"consume":            "URL",
	"destroy-controller": "CONTROLLER",
	"migrate":            "MODEL CONTROLLER",
	"offers":             "OFFER...",
	"show-status-log":    "UNIT|APP|MACHINE",
	"ssh":                "UNIT|MACHINE",
	"status":             "APP|UNIT...",
	"switch":             "CONTROLLER|MODEL",
	"integrate":          "APP|SAAS APP|SAAS",
	"remove-relation":    "APP|SAAS APP|SAAS",
}

var (
	qualifier   = regexp.MustCompile(`\[[A-Z]+[:.@]\]`) // as in [CONTROLLER:]MODEL
	placeholder = regexp.MustCompile(`[A-Z]+`)
)

// addCompletions completes each argument and flag according to its placeholder in the help,
// such as APP, so a new command needs no completion code.
func addCompletions(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		word, _ := pflag.UnquoteUsage(flag)
		complete := completeWords([]string{strings.TrimSuffix(strings.ToUpper(word), "S") + "..."})
		if f, isFormat := flag.Value.(*format); isFormat {
			complete = cobra.FixedCompletions(f.allowed, cobra.ShellCompDirectiveNoFileComp)
		}
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // fails only if the flag already has a completion
	})
	if !cmd.HasSubCommands() && cmd.ValidArgs == nil {
		words := strings.Fields(cmd.Use)[1:]
		if plain, found := completionUsage[cmd.Name()]; found {
			words = strings.Fields(plain)
		}
		cmd.ValidArgsFunction = completeWords(words)
	}
}

func completeWords(words []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (found []string, _ cobra.ShellCompDirective) {
		at := len(args)
		isRepeated := func(w string) bool { return strings.Contains(w, "...") }
		if repeated := slices.IndexFunc(words, isRepeated); repeated >= 0 {
			at = min(at, repeated)
		}
		if at >= len(words) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		directive := cobra.ShellCompDirectiveDefault // a file's name
		for _, kind := range placeholder.FindAllString(qualifier.ReplaceAllString(words[at], ""), -1) {
			if names, known := namesOf(ctx, cmd, kind, typed); known {
				found, directive = append(found, names...), cobra.ShellCompDirectiveNoFileComp
			}
		}
		return slices.DeleteFunc(found, func(name string) bool { return !strings.HasPrefix(name, typed) }), directive
	}
}

// namesOf returns the names that fit a placeholder, and whether it knows the placeholder. It
// ignores errors, because a shell has nowhere to show them.
func namesOf(ctx context.Context, cmd *cobra.Command, kind, typed string) (names []string, known bool) {
	switch kind {
	case "CONTROLLER":
		if h, err := home.Find(); err == nil {
			names, _ = h.ControllerNames()
		}
	case "MODEL", "URL":
		names = namesOnController(ctx, consoleOf(cmd), kind, typed)
	case "APP", "APPLICATION", "UNIT", "MACHINE", "OFFER", "SAAS":
		names = namesInModel(modelStatus(ctx, cmd))[kind]
	case "AGENT":
		status := modelStatus(ctx, cmd)
		names = append([]string{"controller", "model"}, namesInModel(status)["UNIT"]...)
		for _, id := range natural.Keys(status.Machines) {
			names = append(names, "machine-"+id)
		}
	default:
		return nil, false
	}
	return names, true
}

// namesOnController lists the models or offers of the controller that the user has typed, or else of the current one.
func namesOnController(ctx context.Context, c console, kind, typed string) (names []string) {
	name, rest := client.SplitModel(typed)
	controller, err := c.findController(name)
	if err != nil {
		return nil
	}
	defer controller.Disconnect()
	prefix := strings.TrimSuffix(typed, rest)
	if kind == "URL" {
		offers, _ := client.Call(ctx, controller, params.ListOffers, params.OfferFilters{})
		for _, offer := range offers.Results {
			names = append(names, prefix+home.ModelName(offer.URL))
		}
		return names
	}
	models, _ := client.ListModels(ctx, controller)
	for _, model := range natural.Keys(models) {
		names = append(names, prefix+model)
	}
	return names
}

func modelStatus(ctx context.Context, cmd *cobra.Command) (status params.FullStatus) {
	name, _ := cmd.Flags().GetString("model") // a command without the flag uses the current model
	if m, err := consoleOf(cmd).findModel(ctx, name); err == nil {
		defer m.Disconnect()
		status, _ = client.Call(ctx, m, params.GetFullStatus, rpc.None{})
	}
	return status
}

func namesInModel(status params.FullStatus) map[string][]string {
	var units []string
	for _, app := range status.Applications {
		for name, unit := range app.Units {
			units = append(append(units, name), natural.Keys(unit.Subordinates)...)
		}
	}
	slices.SortFunc(units, natural.Compare)
	apps := natural.Keys(status.Applications)
	return map[string][]string{
		"APP": apps, "APPLICATION": apps, "UNIT": units,
		"MACHINE": natural.Keys(status.Machines), "OFFER": natural.Keys(status.Offers),
		"SAAS": natural.Keys(status.Saas),
	}
}
