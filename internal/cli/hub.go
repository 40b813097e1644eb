package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"backstay/internal/hub/hubapi"
)

func hubCommand(out *output) *cobra.Command {
	return group("hub", "Run a hub, where a team decides for many machines", hubStartCommand(), hubBearerCommand(out),
		administered(inviteCommand(out)), administered(machinesCommand(out)), administered(revokeMachineCommand(out)),
		atHub(loginCommand(out)), atHub(logoutCommand(out)), leaveCommand(out))
}

// administered is atHub for a command that takes the hub's admin bearer.
func administered(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("admin-token-file", "", "read the hub's admin bearer from `FILE` (default: your sign-in, or else $BACKSTAY_ADMIN_TOKEN)")
	return atHub(cmd)
}

func inviteCommand(out *output) *cobra.Command {
	var asked hubapi.Invitation
	cmd := &cobra.Command{
		Use: "invite MACHINE --hub URL", Short: "Print a token with which one machine can join", Args: arguments(1, 1, "the machine"),
		Long: `Print a token with which one machine can join under a name, once, within a day.
For a machine that has joined, --owner alone sets its owner, and prints no token.`,
		Example: "  backstay hub invite web-1 --hub https://hub.example.com > token",
		RunE: func(cmd *cobra.Command, args []string) error {
			return withHub(cmd, func(hub hubapi.Client) error {
				asked.Name = args[0]
				i, err := hub.Invite(cmd.Context(), asked)
				if err != nil {
					return err
				}
				return out.report(i, func() {
					if i.Token == "" {
						out.say("%s now belongs to %s", i.Name, i.Owner)
						return
					}
					out.line("%s", i.Token)
					out.say("on %s, give this to `backstay join %s` as its input, or to a broker with --hub-token-file", i.Name, flagValue(cmd, "hub"))
				})
			})
		},
	}
	cmd.Flags().BoolVar(&asked.Replace, "replace", false, "cut off the machine that has the name, when the token is used")
	cmd.Flags().StringVar(&asked.Owner, "owner", "", "the `ADDRESS` of the person whose workstation it is, who counts as the requester of all that it asks")
	return out.reports(cmd)
}

func machinesCommand(out *output) *cobra.Command {
	return out.reports(&cobra.Command{
		Use: "machines --hub URL", Short: "List the hub's machines", Example: "  backstay hub machines --hub https://hub.example.com", Args: arguments(0, 0, ""),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withHub(cmd, func(hub hubapi.Client) error {
				machines, err := hub.Machines(cmd.Context())
				if err != nil {
					return err
				}
				return out.report(map[string]any{"machines": list(machines)}, func() {
					if len(machines) == 0 {
						out.say("there is no machine that you can see; `backstay hub invite` adds one")
					}
					width := 0
					for _, m := range machines {
						width = max(width, len(m.Name)+2)
					}
					for _, m := range machines {
						printMachine(out, m, width)
					}
				})
			})
		},
	})
}

func printMachine(out *output, m hubapi.Machine, width int) {
	var facts []string
	if m.State == hubapi.Joined {
		facts = append(facts, map[bool]string{true: "broker", false: "workstation"}[m.Broker], "version "+cmp.Or(m.Version, "unknown"))
	}
	if m.Owner != "" {
		facts = append(facts, "owned by "+m.Owner)
	}
	if !m.Seen.IsZero() {
		facts = append(facts, "seen "+strings.TrimSpace(when(m.Seen)))
	}
	state := string(m.State)
	if m.Away {
		state = "away"
	}
	out.line("%s%s%s", yellow.of(padded(m.Name, width)), padded(state, 9), faint.of(strings.Join(facts, ", ")))
	if m.Tampering != "" {
		out.line("  %s", red.of("its audit log was tampered with: "+m.Tampering))
	}
}

func revokeMachineCommand(out *output) *cobra.Command {
	return out.reports(&cobra.Command{
		Use: "revoke MACHINE --hub URL", Short: "End a machine's credential", Example: "  backstay hub revoke web-1 --hub https://hub.example.com", Args: arguments(1, 1, "the machine"),
		Long: "End a machine's credential, and its invitation. Its requests leave the hub, and can still be decided on the machine.",
		RunE: func(cmd *cobra.Command, args []string) error {
			return withHub(cmd, func(hub hubapi.Client) error {
				m, err := hub.RevokeMachine(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				return out.report(m, func() { printMachine(out, m, len(m.Name)+2) })
			})
		},
	})
}
