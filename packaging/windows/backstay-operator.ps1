<#
.SYNOPSIS
Runs one of the operator's commands against the Backstay service.

.DESCRIPTION
The service's only operator is SYSTEM. From an elevated PowerShell, this runs
backstay once as SYSTEM, in a scheduled task that it then removes, and passes on
its output and exit code. With -WhatIf it only shows the command.

.EXAMPLE
& 'C:\Program Files\Backstay\backstay-operator.ps1' -Action confirm -Reference p-4xw9mc
#>
[CmdletBinding(SupportsShouldProcess, PositionalBinding = $false)]
param(
    [Parameter(Mandatory)]
    [ValidateSet('list', 'show', 'reveal', 'approve', 'deny', 'revoke', 'provisionals', 'confirm', 'revert', 'audit', 'verify')]
    [string] $Action,

    # These go on a command line that SYSTEM runs, so none may hold what cmd or backstay would read as more than a value.
    [ValidatePattern('\A[a-z]{1,2}-[a-z0-9]{1,32}\z')]
    [string] $Reference,
    [ValidatePattern('\A[0-9a-f]{1,64}\z')]
    [string] $Fingerprint,
    [ValidatePattern('\A[a-z0-9 .,:;_/?-]{1,200}\z')]
    [string] $Reason,
    [ValidatePattern('\A([0-9]{1,9}[smhd]?|unbounded)\z')]
    [string] $For,
    [ValidateRange(1, 1000000)]
    [int] $Uses,
    [switch] $Once,
    [switch] $Json
)

Set-StrictMode -Version Latest
$ErrorActionPreference = 'Stop'

# Each action's command, and the parameters that it takes.
$actions = @{
    list         = 'access list', ''
    show         = 'access show', 'Reference'
    reveal       = 'access reveal', 'Reference'
    approve      = 'access approve', 'Reference Fingerprint Once For Uses'
    deny         = 'access deny', 'Reference Reason'
    revoke       = 'access revoke', 'Reference'
    provisionals = 'provisionals', ''
    confirm      = 'confirm', 'Reference Fingerprint'
    revert       = 'revert', 'Reference Fingerprint'
    audit        = 'audit', ''
    verify       = 'audit verify', ''
}

function Get-Arguments([System.Collections.IDictionary] $Given) {
    $command, $takes = $actions[$Action]
    $takes = -split "$takes Json"
    if ($takes -contains 'Reference' -and -not $Reference) {
        throw "-Action $Action needs -Reference HANDLE"
    }
    $words = $command, '--socket=\\.\pipe\backstay'
    foreach ($name in 'Fingerprint', 'Reason', 'For', 'Uses', 'Once', 'Json', 'Reference') {
        if ($Given.Keys -notcontains $name) { continue }
        if ($takes -notcontains $name) { throw "-Action $Action takes no -$name" }
        $words += if ($name -eq 'Reference') { $Reference } else { '"--{0}={1}"' -f $name.ToLowerInvariant(), $Given[$name] }
    }
    $words -join ' '
}

function Assert-Elevated {
    $user = [Security.Principal.WindowsPrincipal] [Security.Principal.WindowsIdentity]::GetCurrent()
    if (-not $user.IsInRole([Security.Principal.WindowsBuiltInRole]::Administrator)) {
        throw 'run this from an elevated PowerShell'
    }
}

# Whatever SYSTEM runs or writes is in a folder that only administrators can change.
function Invoke-AsSystem([string] $Arguments) {
    $root = Join-Path ([Environment]::GetFolderPath('ProgramFiles')) 'Backstay'
    if (-not (Test-Path -LiteralPath "$root\operator")) {
        throw 'the service is not installed; run install-service.ps1'
    }
    $name = "backstay-operator-$([guid]::NewGuid())"
    $output = "$root\operator\$name.txt"
    $task = @{
        TaskName  = $name
        Action    = New-ScheduledTaskAction -Execute "$([Environment]::SystemDirectory)\cmd.exe" -WorkingDirectory $root `
            -Argument ('/d /v:off /s /c ""{0}\backstay.exe" {1} >"{2}" 2>&1"' -f $root, $Arguments, $output)
        Principal = New-ScheduledTaskPrincipal -UserId 'S-1-5-18' -LogonType ServiceAccount
        Settings  = New-ScheduledTaskSettingsSet -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries -ExecutionTimeLimit (New-TimeSpan -Hours 1)
    }
    Register-ScheduledTask @task | Out-Null
    try {
        Start-ScheduledTask -TaskName $name
        Wait-Task $name
        Get-Content -LiteralPath $output -Encoding UTF8 | Write-Output
        $script:exitCode = (Get-ScheduledTaskInfo -TaskName $name).LastTaskResult
    } finally {
        Unregister-ScheduledTask -TaskName $name -Confirm:$false
        Remove-Item -LiteralPath $output -ErrorAction Ignore
    }
}

function Wait-Task([string] $Name) {
    $running, $notYetRun = 0x41301, 0x41303
    $startBy = (Get-Date).AddSeconds(30)
    do {
        Start-Sleep -Milliseconds 200
        $result = (Get-ScheduledTaskInfo -TaskName $Name).LastTaskResult
        if ($result -eq $notYetRun -and (Get-Date) -gt $startBy) {
            throw 'the Task Scheduler did not start the command; see that its service is running'
        }
    } while ($result -in $running, $notYetRun -or (Get-ScheduledTask -TaskName $Name).State -in 'Queued', 'Running')
}

$exitCode = 0
try {
    $arguments = Get-Arguments $PSBoundParameters
    if ($PSCmdlet.ShouldProcess("backstay $arguments", 'Run as SYSTEM')) {
        Assert-Elevated
        Invoke-AsSystem $arguments
    }
} catch {
    [Console]::Error.WriteLine("backstay-operator: $_")
    $exitCode = 125
}
exit $exitCode
