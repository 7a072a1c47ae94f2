"""What a policy says."""

from __future__ import annotations

from . import host


class Verdict:
    """When policies differ, the strongest wins: halt, finish, deny, escalate, allow."""

    def __init__(self, handle: object) -> None:
        self.handle = handle

    @staticmethod
    def allow() -> Verdict:
        """Has no objection."""
        return Verdict(host.verdicts.Verdict.allow())

    @staticmethod
    def escalate(why: str) -> Verdict:
        """Leaves the decision to a person."""
        return Verdict(host.verdicts.Verdict.escalate(why))

    @staticmethod
    def deny(why: str) -> Verdict:
        """Refuses it. The goal sees `why` in its history, and the run goes on."""
        return Verdict(host.verdicts.Verdict.deny(why))

    @staticmethod
    def finish(output: object) -> Verdict:
        """Ends the run as done."""
        return Verdict(host.verdicts.Verdict.finish(host.to_json(output)))

    @staticmethod
    def halt(why: str) -> Verdict:
        """Ends the run as stopped."""
        return Verdict(host.verdicts.Verdict.halt(why))

    @staticmethod
    def deny_if(condition: object, why: str) -> Verdict:
        """Otherwise it allows."""
        return Verdict.deny(why) if condition else Verdict.allow()

    @staticmethod
    def escalate_if(condition: object, why: str) -> Verdict:
        """Otherwise it allows."""
        return Verdict.escalate(why) if condition else Verdict.allow()
