"""A desktop notification. The text is always an argument or a variable, never part of a script."""

import html
import os
import sys

_APPLESCRIPT = (
    "on run argv",
    "display notification (item 2 of argv) with title (item 1 of argv)",
    "end run",
)
_POWERSHELL = (
    "Add-Type -AssemblyName System.Windows.Forms, System.Drawing;"
    "$icon = New-Object System.Windows.Forms.NotifyIcon;"
    "$icon.Icon = [System.Drawing.SystemIcons]::Information; $icon.Visible = $true;"
    "$icon.ShowBalloonTip(8000, $env:HIVE_TITLE, $env:HIVE_BODY, 'None');"
    "Start-Sleep 8; $icon.Dispose()"
)
_SIGNS_OF_A_DESKTOP = ("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR")


def is_there() -> bool:
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, _SIGNS_OF_A_DESKTOP))


def command(
    title: str, body: str, platform: str = sys.platform
) -> tuple[list[str], dict[str, str]]:
    """Its words, and what it needs in its environment."""
    if platform == "darwin":
        script = [word for line in _APPLESCRIPT for word in ("-e", line)]
        return ["osascript", *script, "--", title, body], {}
    if platform == "win32":
        texts = {"HIVE_TITLE": title, "HIVE_BODY": body}
        return ["powershell", "-NoProfile", "-Command", _POWERSHELL], texts
    # notify-send reads backslash escapes in the body, and the desktop reads markup.
    escaped = html.escape(body, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=hivewire", "--", title, escaped], {}
