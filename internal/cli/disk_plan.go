package cli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"backstay/internal/disk"
	"backstay/internal/effect"
	"backstay/internal/llm"
	"backstay/internal/policy"
)

func diskPlanCommand(out *output) *cobra.Command {
	var execute bool
	cmd := diskAction(out, &cobra.Command{
		Use:   "plan [DIR...]",
		Short: "Ask a model what is most worth deleting",
		Long: `Ask a model to rank what a scan finds. It is sent aliases, kinds, classes, sizes
and ages, and no path. It can only choose among them, and can't change a class.
"backstay llm check --help" says how to set one up.`,
		Example: "  backstay disk plan\n  backstay disk plan --execute ~/code",
	}, func(ctx context.Context, s *diskSession, args []string) error {
		model, err := llm.FromEnv(os.Getenv)
		if err != nil {
			return err
		} else if model == nil {
			return errors.New("no model is set up; set " + llm.URLVariable + " and " + llm.ModelVariable + ", or use `backstay disk scan`, which needs none")
		}
		survey, err := s.survey(ctx, args)
		if err != nil {
			return err
		}
		proposal, err := disk.Propose(ctx, model, survey.Candidates)
		if err != nil {
			return err
		}
		if !s.json {
			s.showProposal(proposal)
		}
		if !execute {
			return s.report(proposal, func() {})
		}
		var choices []disk.Choice
		for _, suggestion := range proposal.Suggestions {
			if suggestion.Route() == policy.Run {
				choices = append(choices, disk.Choice{Candidate: suggestion.Candidate})
			}
		}
		report, err := s.Execute(ctx, "plan", choices...)
		if err != nil {
			return err
		}
		return cmp.Or(s.report(struct {
			disk.Proposal
			disk.Report
		}{proposal, report}, func() { s.summarize(report) }), allFreed(report))
	})
	cmd.Flags().BoolVar(&execute, "execute", false, "delete the choices that are AUTO_SAFE")
	return cmd
}

func (s *diskSession) showProposal(p disk.Proposal) {
	candidates := make([]disk.Candidate, len(p.Suggestions))
	for i, suggestion := range p.Suggestions {
		candidates[i] = suggestion.Candidate
	}
	s.showTable(candidates, func(row int) string { return p.Model + " says: " + p.Suggestions[row].Why })
	if len(p.Sent) == 0 {
		s.line("Found nothing that may be deleted, so no model was asked.")
	} else if len(candidates) == 0 {
		s.line("The model chose nothing.")
	}
	if p.Discarded > 0 {
		s.say("discarded %s that the model was not offered", effect.Count(p.Discarded, "choice"))
	}
}
