package policy

import (
	"cmp"
	"errors"
	"slices"

	"backstay/internal/effect"
)

// A Part is the evidence about one command of a request.
type Part struct {
	Findings []effect.Finding
	// Commands is every program that it would start. It is needed only where there are rules or a model.
	Commands []effect.Invocation
	// ShellActs says that the shell itself does more than start those, which no allow rule can cover.
	ShellActs bool
	// Failure says why the command could not be looked at, if it could not.
	Failure string
	// Permit is the verb or the grant that covers all of it, if one does.
	Permit *Permit
	// Client is the first of those programs that talks to other systems, if one does.
	Client string
	// Restores is set for a rollback that puts saved files back.
	Restores bool
}

// isByVerb reports whether an operator wrote the part out.
func (p Part) isByVerb() bool { return p.Permit != nil && p.Permit.Source == FromVerb }

// A Permit is an operator's word that a command may be run, and of what class it is.
type Permit struct {
	Source Source `json:"source"`
	Name   string `json:"name"`
	Class  Class  `json:"class"`
	// Trusted says that the model need not be asked.
	Trusted bool `json:"trusted"`
	// TakesInput says that the word was given for the command's input too.
	TakesInput bool `json:"takes_input,omitempty"`
}

// An Opinion is what came of turning to the model.
type Opinion struct {
	// Source is Evaluator, EvaluatorCache or LearnedDeny.
	Source Source `json:"source"`
	Advice Advice `json:"advice"`
	// Failure says why there is no advice, if there is none.
	Failure string `json:"failure,omitempty"`
}

// A Case is all that a decision is made from.
type Case struct {
	// Broker says that the command would run with an authority that its caller lacks.
	Broker bool
	// Mode defaults to safe for a broker, and otherwise to workstation.
	Mode  Mode
	Rules *Rules
	// Freeze says why every change is held, if it is.
	Freeze string
	// Standing is what a person has answered for good, and Setting is what an answer must agree with.
	Standing []Standing
	Setting  Setting

	Command Part
	// HasInput says that the command is known to be fed something.
	HasInput bool
	// Revert and Check are the rollback and the check, if they are offered.
	Revert, Check *Part
	// ControlPath is what the caller says that those depend on.
	ControlPath string
	// Unentitled names the secrets that are asked for, and that nothing entitles the request to.
	Unentitled []string
	// Opinion is nil if no model was turned to. The catalog is then the only evaluator.
	Opinion *Opinion
}

// An authority gives its reasons for a case.
type authority func(Case) []Reason

// authorities returns every authority, in order. Each can only raise the
// route: the highest wins, and of those that give it the first is the source.
// So no later authority, and no model, can soften an earlier one.
func authorities() []authority {
	return []authority{
		denyAndHoldRules, // an operator's deny is absolute
		readOnlyMode,
		modelDenial, // fresh, cached or learned; a model that fails has denied
		missingPermit,
		permitClass,
		strayInput,
		modelClass,
		catalogClass, // what it is known to do, protected paths and the floor for carriers included
		permitFallsShort,
		lifelines,
		revertTerms,
		freeze,
	}
}

// Decide routes a request.
func Decide(c Case) Decision {
	if c.Command.Failure != "" {
		return Failure(errors.New(c.Command.Failure))
	}
	var reasons []Reason
	for _, authority := range authorities() {
		reasons = append(reasons, authority(c)...)
	}
	if c.Revert != nil {
		reasons = c.withRollback(reasons)
	}
	return decide(reasons...)
}

// Step routes the case's rollback or check when its time has come. It needs
// no rollback of its own, and the classes given to the request as a whole are not its own.
func (c Case) Step(step Part) Decision {
	if step.Failure != "" {
		return Failure(errors.New(step.Failure))
	}
	c.Command, c.Revert, c.Check = step, nil, nil
	return decide(rolledBack(slices.Concat(denyAndHoldRules(c), readOnlyMode(c), catalogClass(c)))...)
}

func (c Case) mode() Mode {
	if c.Broker {
		return cmp.Or(c.Mode, SafeMode)
	}
	return cmp.Or(c.Mode, WorkstationMode)
}

// Strict reports whether the case withdraws the workstation's good faith, and so needs the evidence for that.
func (c Case) Strict() bool { return c.mode() != WorkstationMode }

// Parts returns the command, and then those of its rollback and its check that there are.
func (c Case) Parts() []*Part {
	return slices.DeleteFunc([]*Part{&c.Command, c.Revert, c.Check}, func(p *Part) bool { return p == nil })
}

// WantsOpinion reports whether a model, if there is one, has a say: an
// operator has not vouched for all of the request, and nothing denies it outright.
func (c Case) WantsOpinion() bool {
	if c.mode() != SafeMode || !slices.ContainsFunc(c.Parts(), func(p *Part) bool { return !c.vouchedFor(*p, true) }) {
		return false
	}
	best := 0
	c.Opinion = &Opinion{Source: Evaluator, Advice: Advice{Allow: true, Risk: &best, Class: Reversible}}
	d := Decide(c)
	return d.Route() != Deny && !d.Failed()
}
