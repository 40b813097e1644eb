package daemon

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"

	"backstay/internal/account"
	"backstay/internal/config"
)

// logOn returns what starts a process under another account, and the variables that it needs there. It has tried both.
func (c Children) logOn(a account.Login) (*syscall.SysProcAttr, []string, error) {
	// A command shares the broker's desktop, which outside a service is a person's.
	if isService, _ := svc.IsWindowsService(); !isService || c.PasswordFile == "" || !filepath.IsAbs(c.Home) {
		return nil, nil, errors.New("on Windows --run-as is for the service, and needs --run-as-password-file and --child-home; install-service.ps1 -RunAs sets those")
	}
	token, err := batchToken(a, c.PasswordFile)
	if err != nil {
		return nil, nil, fmt.Errorf("log on as %s, who needs the right to do so as a batch job: %w", a.Name, err)
	}
	attributes := detached(nil)
	attributes.Token = syscall.Token(token)
	temp := filepath.Join(c.Home, "Temp")
	env := append(variables(strings.Fields(systemVariables)), "USERPROFILE="+c.Home, "USERNAME="+a.Name[strings.LastIndexByte(a.Name, '\\')+1:], "TEMP="+temp, "TMP="+temp,
		"APPDATA="+filepath.Join(c.Home, "AppData", "Roaming"), "LOCALAPPDATA="+filepath.Join(c.Home, "AppData", "Local"))
	if err = mustBeOrdinary(token, a); err == nil {
		err = shareDesktop(a)
	}
	if err == nil {
		err = makeTemp(c.Home, attributes, env)
	}
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("commands can't run as %s: %w", a.Name, err), token.Close())
	}
	return attributes, env, nil
}

func batchToken(a account.Login, passwordFile string) (token windows.Token, err error) {
	if err := mustBePrivate(passwordFile, "holds a password"); err != nil {
		return 0, err
	}
	text, err := config.ReadText(passwordFile)
	domain, name, _ := strings.Cut(a.Name, `\`)
	user, userErr := windows.UTF16PtrFromString(name)
	at, domainErr := windows.UTF16PtrFromString(domain)
	password, passwordErr := windows.UTF16PtrFromString(strings.TrimRight(string(text), "\r\n"))
	if err := errors.Join(err, userErr, domainErr, passwordErr); err != nil {
		return 0, err
	}
	const asBatchJob, usualProvider = 4, 0
	done, _, err := windows.NewLazySystemDLL("advapi32.dll").NewProc("LogonUserW").Call(
		uintptr(unsafe.Pointer(user)), uintptr(unsafe.Pointer(at)), uintptr(unsafe.Pointer(password)), asBatchJob, usualProvider, uintptr(unsafe.Pointer(&token)))
	if done == 0 {
		return 0, err
	}
	return token, nil
}

// mustBeOrdinary refuses a token that could get past the access list of the ledger's folder.
func mustBeOrdinary(token windows.Token, a account.Login) error {
	if user, err := account.OfToken(token); err != nil || !user.Is(a.Account) {
		return errors.Join(errors.New("the logon gave another account"), err)
	}
	groups, err := token.GetTokenGroups()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(groups.AllGroups(), func(g windows.SIDAndAttributes) bool { return isMachine(g.Sid) }) {
		return errors.New("it is an administrator")
	}
	var usual []windows.LUID
	for name := range strings.FieldsSeq("SeChangeNotifyPrivilege SeIncreaseWorkingSetPrivilege SeShutdownPrivilege SeTimeZonePrivilege SeUndockPrivilege") {
		var privilege windows.LUID
		if err := windows.LookupPrivilegeValue(nil, windows.StringToUTF16Ptr(name), &privilege); err != nil {
			return err
		}
		usual = append(usual, privilege)
	}
	var held [1024]uint32 // room for every privilege, and aligned for them
	if err := windows.GetTokenInformation(token, windows.TokenPrivileges, (*byte)(unsafe.Pointer(&held)), uint32(unsafe.Sizeof(held)), new(uint32)); err != nil {
		return err
	}
	for _, privilege := range (*windows.Tokenprivileges)(unsafe.Pointer(&held)).AllPrivileges() {
		if !slices.Contains(usual, privilege.Luid) {
			return errors.New("it has a privilege that an ordinary user lacks, as `whoami /priv` shows")
		}
	}
	return nil
}

// shareDesktop lets an account use the service's own hidden window station and desktop, without which most programs don't start.
func shareDesktop(a account.Login) error {
	sid, err := windows.StringToSid(a.SID)
	if err != nil {
		return err
	}
	user32 := windows.NewLazySystemDLL("user32.dll")
	station, _, _ := user32.NewProc("GetProcessWindowStation").Call() // a handle that is missing fails below
	desktop, _, _ := user32.NewProc("GetThreadDesktop").Call(uintptr(windows.GetCurrentThreadId()))
	entry := windows.EXPLICIT_ACCESS{
		AccessPermissions: windows.GENERIC_READ | windows.GENERIC_WRITE | windows.GENERIC_EXECUTE, AccessMode: windows.GRANT_ACCESS,
		Trustee: windows.TRUSTEE{TrusteeForm: windows.TRUSTEE_IS_SID, TrusteeType: windows.TRUSTEE_IS_USER, TrusteeValue: windows.TrusteeValueFromSID(sid)},
	}
	defer runtime.KeepAlive(sid)
	for _, object := range []windows.Handle{windows.Handle(station), windows.Handle(desktop)} {
		descriptor, err := windows.GetSecurityInfo(object, windows.SE_WINDOW_OBJECT, windows.DACL_SECURITY_INFORMATION)
		var list *windows.ACL
		if err == nil {
			list, _, err = descriptor.DACL()
		}
		if err == nil {
			list, err = windows.ACLFromEntries([]windows.EXPLICIT_ACCESS{entry}, list)
		}
		if err == nil {
			err = windows.SetSecurityInfo(object, windows.SE_WINDOW_OBJECT, windows.DACL_SECURITY_INFORMATION, nil, nil, list, nil)
		}
		if err != nil {
			return fmt.Errorf("share the service's desktop: %w", err)
		}
	}
	return nil
}

// makeTemp has the account itself make its folder for temporary files, which shows that a program can start under it.
func makeTemp(home string, attributes *syscall.SysProcAttr, env []string) error {
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return err
	}
	cmd := exec.Command(filepath.Join(system, "cmd.exe"), strings.Fields("/d /c if not exist Temp mkdir Temp")...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = home, env, attributes
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("it must be able to write to %s, and the service needs SeAssignPrimaryTokenPrivilege and SeIncreaseQuotaPrivilege: %w: %.200s", home, err, said)
	}
	return nil
}
