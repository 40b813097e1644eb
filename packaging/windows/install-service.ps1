<#
.SYNOPSIS
Installs the Backstay broker as a Windows service, or updates it.

.DESCRIPTION
Run it from an elevated PowerShell. It copies the program, the operator's script
and your settings to Program Files, and runs the broker as NT SERVICE\Backstay on
\\.\pipe\backstay. Commands run under the ordinary account that -RunAs names, or
else under the broker's own. Give their account the authority that the callers
lack, and nothing more.

.EXAMPLE
.\install-service.ps1 -Program .\backstay.exe -Callers agent -Verbs .\verbs.yaml
#>
#Requires -RunAsAdministrator
[CmdletBinding(PositionalBinding = $false)]
param(
    [Parameter(Mandatory)] [string] $Program,
    # The accounts that may ask for commands to be run.
    [Parameter(Mandatory)] [string[]] $Callers,
    [pscredential] $RunAs,
    [string] $Verbs,
    [string] $Config,
    [ValidateSet('readonly', 'safe', 'paranoid')] [string] $Mode = 'paranoid'
)

Set-StrictMode -Version Latest
$ErrorActionPreference = 'Stop'

$name = 'Backstay'
$account = "NT SERVICE\$name"
$root = Join-Path ([Environment]::GetFolderPath('ProgramFiles')) $name
$data = Join-Path ([Environment]::GetFolderPath('CommonApplicationData')) $name
$system, $administrators, $users = 'S-1-5-18', 'S-1-5-32-544', 'S-1-5-32-545'

function Get-Sid([string] $Account) {
    ([Security.Principal.NTAccount] $Account).Translate([Security.Principal.SecurityIdentifier]).Value
}

function Invoke-Tool([string] $Tool, [string[]] $Arguments) {
    $output = & "$([Environment]::SystemDirectory)\$Tool" @Arguments
    if ($LASTEXITCODE -ne 0) { throw "$Tool failed: $output" }
}

# Any user can make a folder in ProgramData, so one that is there must be the administrators', and a new one must stay empty until it is.
function Protect-Folder([string] $Path, [string[]] $Grants = @()) {
    $isNew = -not (Test-Path -LiteralPath $Path)
    if ($isNew) {
        New-Item -ItemType Directory -Path $Path | Out-Null
        Invoke-Tool icacls.exe $Path, '/setowner', "*$administrators"
    } elseif ((Get-Acl -LiteralPath $Path).GetOwner([Security.Principal.SecurityIdentifier]).Value -notin $system, $administrators) {
        throw "$Path is not the administrators'; see who made it, and move it away"
    }
    Invoke-Tool icacls.exe (@($Path, '/inheritance:r', '/grant:r', "*${system}:(OI)(CI)F", "*${administrators}:(OI)(CI)F") + $Grants)
    if ($isNew -and (Get-ChildItem -LiteralPath $Path -Force)) {
        throw "something was put in $Path as it was made; see who did that, and move it away"
    }
}

# A template replaces all the holders of each right in it, so it starts from those that there are.
function Grant-Right([string] $Right, [string] $Sid) {
    $template, $database = "$root\operator\rights.inf", "$root\operator\rights.sdb"
    try {
        Invoke-Tool secedit.exe '/export', '/areas', 'USER_RIGHTS', '/cfg', $template
        $holders = @(Get-Content -LiteralPath $template) -match "^$Right *=" -replace '^[^=]*= *'
        $line = "$Right = " + ((@($holders) + "*$Sid") -join ',')
        Set-Content -LiteralPath $template -Encoding Unicode -Value '[Unicode]', 'Unicode=yes', '[Version]', 'signature="$CHICAGO$"', 'Revision=1', '[Privilege Rights]', $line
        Invoke-Tool secedit.exe '/configure', '/areas', 'USER_RIGHTS', '/db', $database, '/cfg', $template
    } finally {
        Remove-Item -Path "$root\operator\rights.*" -ErrorAction Ignore
    }
}

function Install-File([string] $From, [string] $Name) {
    if ((Resolve-Path -LiteralPath $From).ProviderPath -ne "$root\$Name") {
        Copy-Item -LiteralPath $From -Destination "$root\$Name"
    }
    "$root\$Name"
}

$callerSids = ($Callers | ForEach-Object { Get-Sid $_ }) -join ','
Get-Item -LiteralPath (@($Program, $Verbs, $Config) -ne '') | Out-Null # a missing one fails before the service is stopped

$existing = Get-Service -Name $name -ErrorAction Ignore
if ($existing) { Stop-Service -Name $name }
New-Item -ItemType Directory -Path $root -Force | Out-Null
Protect-Folder "$root\operator"
Install-File "$PSScriptRoot\backstay-operator.ps1" 'backstay-operator.ps1' | Out-Null

$command = '"{0}" server start --service --socket \\.\pipe\backstay --mode {1} --callers {2} --state-dir "{3}\broker"' -f
    (Install-File $Program 'backstay.exe'), $Mode, $callerSids, $data
if ($RunAs) {
    $commandsSid = Get-Sid $RunAs.UserName
    $command += ' --run-as {0} --run-as-password-file "{1}\private\password" --child-home "{2}\commands"' -f $commandsSid, $root, $data
} else {
    $command += ' --same-user'
}
if ($Verbs) { $command += ' --verbs "{0}"' -f (Install-File $Verbs 'verbs.yaml') }
if ($Config) { $command += ' --config "{0}"' -f (Install-File $Config 'config.yaml') }

if ($existing) {
    $change = Get-CimInstance Win32_Service -Filter "Name='$name'" | Invoke-CimMethod -MethodName Change -Arguments @{ PathName = $command }
    if ($change.ReturnValue -ne 0) { throw "the service could not be changed: error $($change.ReturnValue)" }
} else {
    New-Service -Name $name -DisplayName 'Backstay broker' -BinaryPathName $command -StartupType Automatic | Out-Null
}
Invoke-Tool sc.exe 'config', $name, 'obj=', $account
Invoke-Tool sc.exe 'failure', $name, 'reset=', '3600', 'actions=', 'restart/5000'
# With SeImpersonatePrivilege, which a service has by default, its commands could make themselves SYSTEM.
$toChangeUser = @(if ($RunAs) { 'SeAssignPrimaryTokenPrivilege', 'SeIncreaseQuotaPrivilege' })
$toChangeUser | ForEach-Object { Grant-Right $_ (Get-Sid $account) }
Invoke-Tool sc.exe 'privs', $name, ((@('SeChangeNotifyPrivilege') + $toChangeUser) -join '/')
# Users may read the files directly in it, which is where the proxy's certificate goes.
Protect-Folder $data "*$(Get-Sid $account):(OI)(CI)M", "*${users}:(OI)(NP)RX"
if ($RunAs) {
    Grant-Right SeBatchLogonRight $commandsSid
    Protect-Folder "$data\commands" "*${commandsSid}:(OI)(CI)M", "*$(Get-Sid $account):(OI)(CI)RX"
    Protect-Folder "$root\private" "*$(Get-Sid $account):(OI)(CI)R"
    Set-Content -LiteralPath "$root\private\password" -Encoding UTF8 -Value $RunAs.GetNetworkCredential().Password
    Invoke-Tool icacls.exe "$root\private\password", '/setowner', "*$administrators"
}

Start-Service -Name $name
Start-Sleep -Seconds 2
if ((Get-Service -Name $name).Status -ne 'Running') { throw "the broker stopped; see $data\broker\broker.log" }
"The broker is running. Give its callers BACKSTAY_SOCKET=\\.\pipe\backstay, and decide with $root\backstay-operator.ps1."
