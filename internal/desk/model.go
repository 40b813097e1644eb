package desk

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"backstay/internal/effect"
	"backstay/internal/llm"
	"backstay/internal/policy"
)

const (
	keepAdvice = time.Hour
	// A shape that the model has denied this many times in a row is denied without asking, for keepLearned.
	learnAfter  = 3
	keepLearned = 24 * time.Hour
)

// consult gets the model's opinion, if there is a model and it has a say.
// Advice is remembered for one principal and one revision of the policy. A failure never is.
func (j *job) consult(ctx context.Context, reevaluate bool) error {
	if j.authority.Model == nil || !j.evidence.WantsOpinion() {
		return nil
	}
	model, err := j.authority.Model()
	if model == nil {
		return err
	}
	l, err := j.ledger()
	if err != nil {
		return err
	}
	verbs, err := j.authority.verbs()
	if err == nil && j.report.Programs == "" { // advice about a script is good only while the script is the same
		err = j.judge(ctx, false, true)
	}
	if err != nil {
		return err
	}
	question := j.question(verbs)
	scope := digest(j.caller().Principal(), j.authority.Mode, j.authority.Rules.Revision(), verbs.Revision(), model.Revision())
	exact := digest(scope, question, j.command().String(), j.Envelope, j.Command.Code, j.Command.Remote, j.Revert.Code, j.Check.Code)
	kind := digest(scope, shapeOf(j.evidence))
	learned, err := l.Recall(ctx, kind, time.Now())
	if err != nil {
		return err
	}
	cached, err := l.Recall(ctx, exact, time.Now())
	if err != nil {
		return err
	}
	opinion := &policy.Opinion{Source: policy.Evaluator}
	j.Basis.Opinion = opinion
	switch {
	case !reevaluate && len(learned) > 0 && learned[0].Denials >= learnAfter:
		opinion.Source, opinion.Advice = policy.LearnedDeny, learned[0].Advice
		return nil
	case !reevaluate && len(cached) > 0:
		opinion.Source, opinion.Advice = policy.EvaluatorCache, cached[0].Advice
	default:
		advice, failure := model.Evaluate(ctx, question)
		if failure != nil {
			opinion.Failure = j.scrub(failure.Error())
			return nil
		}
		advice.Reason = j.scrub(advice.Reason)
		if opinion.Advice = advice; advice.Allow && (advice.Risk == nil || advice.Class == "") {
			return nil // half an answer is not worth an hour
		}
		if err := l.Remember(ctx, exact, advice, time.Now(), keepAdvice); err != nil {
			return err
		}
	}
	if opinion.Advice.Allow && len(learned) == 0 {
		return nil
	}
	return l.Remember(ctx, kind, opinion.Advice, time.Now(), keepLearned)
}

// question puts the whole chain before the model, with no secret that we know of in it.
// The client masks the rest, and knows when that hides too much to trust the answer.
func (j *job) question(verbs *policy.Verbs) llm.Question {
	q := llm.Question{Command: j.redact(j.command().String()), Dir: j.Dir, Stdin: j.redact(string(j.Stdin)), Findings: j.effects()}
	for _, destination := range j.Command.Destinations {
		q.Findings = append(q.Findings, "its remote target is "+j.redact(destination))
	}
	if j.unknownStdin() {
		q.Findings = append(q.Findings, "it may be fed input that is not shown here")
	}
	if e := j.Envelope; e.Revert != "" {
		q.Revert, q.Check, q.ControlPath, q.Window = j.redact(e.Revert), j.redact(e.Check), j.redact(e.ControlPath), e.Window
	}
	if j.Basis.Verb != nil {
		if v := verbs.Find(j.Basis.Verb.Name); v != nil {
			q.Verb = v.Name + ": " + v.Description
		}
	}
	return q
}

// shapeOf returns what a request has in common with its variants: its programs,
// their subcommands and the names of their flags, and whether it has a rollback.
func shapeOf(c policy.Case) (shape []string) {
	for _, command := range c.Command.Commands {
		shape = append(shape, shapeOfCommand(command))
	}
	for _, f := range c.Command.Findings {
		shape = append(shape, string(f.Kind))
	}
	if c.Revert != nil {
		shape = append(shape, "with a rollback")
	}
	slices.Sort(shape)
	return slices.Compact(shape)
}

func shapeOfCommand(command effect.Invocation) string {
	var flags, operands []string
	for _, arg := range command.Argv[1:] {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(arg, "-") {
			flags = append(flags, name)
		} else {
			operands = append(operands, arg)
		}
	}
	slices.Sort(flags)
	// A first operand that is a plain word, and has something to act on, is taken for a subcommand.
	if len(operands) > 1 && !strings.ContainsFunc(operands[0], func(r rune) bool { return !unicode.IsLetter(r) && r != '-' && r != ':' }) {
		flags = append(flags, operands[0])
	}
	return path.Base(command.Argv[0]) + " " + strings.Join(slices.Compact(flags), " ")
}
