package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/base/printable"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// writeStatusLines writes a line for each unit.
func writeStatusLines(w io.Writer, full params.FullStatus) error {
	var text strings.Builder
	eachUnit(full, func(name string, u params.UnitStatus, subordinate bool) {
		if subordinate {
			text.WriteString("  ")
		}
		line := fmt.Sprintf("- %s: %s (agent:%s, workload:%s) %s", name, printable.Line(u.PublicAddress),
			paintState(w, u.AgentStatus.Status), paintState(w, u.WorkloadStatus.Status),
			strings.Join(u.OpenedPorts, ", "))
		text.WriteString(strings.TrimSpace(line) + "\n")
	})
	_, err := io.WriteString(w, text.String())
	return err
}

// writeStatusSummary writes how many machines, units and applications are in each state.
func writeStatusSummary(w io.Writer, full params.FullStatus) error {
	machines, units, applications := map[string]int{}, map[string]int{}, map[string]int{}
	for _, m := range full.Machines {
		machines[m.Summary().Status]++
	}
	eachUnit(full, func(_ string, u params.UnitStatus, _ bool) { units[u.WorkloadStatus.Status]++ })
	for _, app := range full.Applications {
		applications[app.Status.Status]++
	}
	var text strings.Builder
	section := func(title string, counts map[string]int) {
		var rows table
		total := 0
		for _, state := range natural.Keys(counts) {
			rows.add("  "+state+":", strconv.Itoa(counts[state]))
			total += counts[state]
		}
		fmt.Fprintf(&text, "%s (%d)\n%s", paint(w, bold, "# "+title+":"), total, rows)
	}
	section("Machines", machines)
	section("Units", units)
	section("Applications", applications)
	_, err := io.WriteString(w, text.String())
	return err
}
