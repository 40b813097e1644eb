// Package account names the accounts of this machine: by number on Unix, and by SID on Windows.
package account

import (
	"strconv"
	"strings"
)

// An Account is who a process runs as. Its JSON is part of the ledger's format.
type Account struct {
	// UID and GID are -1 on Windows, and where they are not known.
	UID int    `json:"uid"`
	GID int    `json:"gid"`
	SID string `json:"sid,omitempty"`
}

// Unix returns the account with these IDs.
func Unix(uid, gid int) Account { return Account{UID: uid, GID: gid} }

// Windows returns the account with a SID.
func Windows(sid string) Account { return Account{UID: -1, GID: -1, SID: sid} }

// Nobody returns the account of a caller whom the kernel can't name.
func Nobody() Account { return Unix(-1, -1) }

// LocalSystem returns the account of Windows itself.
func LocalSystem() Account { return Windows("S-1-5-18") }

// IsSID reports whether text is a SID as Windows prints one, such as S-1-5-18.
func IsSID(text string) bool {
	numbers, ok := strings.CutPrefix(text, "S-1-")
	for part := range strings.SplitSeq(numbers, "-") {
		n, err := strconv.ParseUint(part, 10, 48)
		ok = ok && err == nil && strconv.FormatUint(n, 10) == part
	}
	return ok
}

// Is reports whether two accounts are known, and are the same one, whatever their groups.
func (a Account) Is(other Account) bool {
	return a.UID == other.UID && a.SID == other.SID && (a.UID >= 0 || a.SID != "")
}

// ID returns the SID, or the UID as text.
func (a Account) ID() string {
	if a.SID != "" {
		return a.SID
	}
	return strconv.Itoa(a.UID)
}

// Principal is the account as the ledger knows it.
func (a Account) Principal() string {
	if a.SID != "" {
		return "sid:" + a.SID
	}
	return "uid:" + a.ID()
}

// Username returns the account's name, or its principal if it has none.
func (a Account) Username() string {
	if name, err := nameOf(a); err == nil {
		return name
	}
	return a.Principal()
}

// A Login is an account, with what a process needs to run under it.
type Login struct {
	Account
	Groups     []uint32
	Name, Home string
}
