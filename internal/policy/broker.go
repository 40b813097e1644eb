package policy

import (
	"cmp"

	"backstay/internal/effect"
)

// brokerRules apply in every mode but workstation. They are that mode's, after those that withdraw its good faith.
var brokerRules = []rule{
	operatorCommand, protectedPath, uncovered, opaqueCarrier, uncertain, addition,
	beyondFiles, guardedFile, unresolvedTarget, systemFile, nothingToLose, cannotWriteBack, notCovered, covered,
}

func uncovered(f effect.Finding) Reason {
	if f.Kind != effect.Unlisted {
		return Reason{}
	}
	return Reason{Route: Deny, Code: string(f.Kind), Message: "nothing covers " + f.Command, source: DefaultDeny}
}

func opaqueCarrier(f effect.Finding) Reason {
	if f.Kind != effect.Carrier {
		return Reason{}
	}
	return would(f, Hold, "opaque-carrier", "do whatever the files in its directory say")
}

// uncertain withdraws the workstation's exception: code that we can't read could do anything with the broker's authority.
func uncertain(f effect.Finding) Reason {
	switch {
	case f.Kind == effect.Doubtful || f.Kind == effect.Tampered:
		return would(f, Hold, "uncertain", "%s", f.Summary)
	case f.Kind == effect.Unknown:
		return would(f, Hold, "uncertain", "run code that Backstay can't read")
	case f.Kind.OnFiles() && writes(f) && f.Target.Extent == effect.Unresolved:
		return would(f, Hold, "unresolved-target", "%s, which can't be worked out", act(f))
	}
	return Reason{}
}

// addition asks for a rollback where a workstation asks nothing: it is not the caller's system to add to.
func addition(f effect.Finding) Reason {
	if f.Kind != effect.RemoteAdd {
		return Reason{}
	}
	reason := would(f, Hold, string(f.Kind), "%s", cmp.Or(f.Summary, "add to another system"))
	reason.Recoverable = true
	return reason
}
