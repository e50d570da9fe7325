"""Send messages to one Apprise URL, all read from stdin as JSON: the URL holds a secret.

A process of its own, so that Apprise's size and its waits are never the daemon's.
"""

import json
import sys

import apprise

if __name__ == "__main__":
    job, sender = json.load(sys.stdin), apprise.Apprise()
    if not sender.add(job["url"]):
        sys.exit("Apprise does not understand this URL")
    plain = apprise.NotifyFormat.TEXT
    sent = [sender.notify(body, title, body_format=plain) for title, body in job["messages"]]
    sys.exit(0 if all(sent) else "the service did not take the message")
