"""Who may do what. A token is kept only as its hash, and is revoked by a second object beside it."""

import hmac
import re
import secrets
from datetime import UTC, datetime
from typing import Annotated, Literal, Self, get_args

from pydantic import AwareDatetime, StringConstraints, model_validator

from darebench_controller.service.control import Control
from darebench_core.errors import BadInput, NotFound
from darebench_core.evidence.derived.names import aliases_by_name
from darebench_core.evidence.reader import Evidence
from darebench_core.values import Frozen, Name, sha256

Role = Literal["viewer", "operator", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)  # each can do all that the one before it can
UserName = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f\x7f-\x9f]+$", max_length=150)]

_ID_LENGTH = 16


class Grant(Frozen):
    """With `campaign` and `alias`, the holder sees that model's runs and nothing else."""

    name: UserName
    role: Role = "viewer"
    campaign: Name | None = None
    alias: Name | None = None

    @model_validator(mode="after")
    def _is_bound_wholly(self) -> Self:
        if (self.campaign is None) != (self.alias is None):
            raise ValueError("campaign and alias go together")
        if self.bound and self.role != "viewer":
            raise ValueError("a token that is bound to an alias can only be a viewer's")
        return self

    @property
    def bound(self) -> bool:
        return self.alias is not None

    def has(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def sees(self, campaign: str, alias: str) -> bool:
        return not self.bound or (campaign, alias) == (self.campaign, self.alias)


def resolved(grant: Grant, evidence: Evidence) -> Grant:
    """Bound to the alias of a model that exists, since any other token would show nothing."""
    if grant.campaign is None or grant.alias is None:
        return grant
    campaign = evidence.open(grant.campaign)
    if grant.alias not in (known := aliases_by_name(campaign)):
        names = " A vendor's own name works once the trial is revealed." if campaign.blind else ""
        remedy = f"Use one of: {', '.join(known)}.{names}"
        raise NotFound(f"{campaign.name} has no model {grant.alias!r}", field="alias", remedy=remedy)
    return grant.model_copy(update={"alias": known[grant.alias]})


class Token(Grant):
    id: str
    created: AwareDatetime
    created_by: str
    revoked: bool = False


class NewToken(Token):
    token: str  # shown this once


class _Kept(Frozen):
    token: Token
    hash: str


class _Revocation(Frozen):
    by: str
    at: AwareDatetime


class Tokens:
    def __init__(self, control: Control, admin_secret: str | None = None) -> None:
        """`admin_secret` is not stored, so changing it where it comes from ends the old one."""
        self._control = control
        self._given: dict[str, _Kept] = {}
        if admin_secret is not None:
            if not re.fullmatch(r"[\x21-\x7e]{20,500}", admin_secret):
                cause = "must be 20 to 500 printable ASCII characters with no spaces"
                raise BadInput(cause, field="the admin token", remedy="`openssl rand -hex 32` makes one.")
            kept = _keep(admin_secret, Grant(name="admin", role="admin"), "the service's settings")
            self._given[kept.token.id] = kept

    def create(self, grant: Grant, by: str) -> NewToken:
        secret = f"dare_{secrets.token_hex(24)}"
        kept = _keep(secret, grant, by)
        self._control.write(f"tokens/{kept.token.id}.json", kept)
        return NewToken(**dict(kept.token), token=secret)

    def create_first(self) -> NewToken | None:
        """An admin's token, if the service would otherwise have no admin."""
        if self._given or any(token.role == "admin" and not token.revoked for token in self.all()):
            return None
        return self.create(Grant(name="admin", role="admin"), "the first start")

    def check(self, secret: str) -> Token | None:
        digest = _hash(secret)
        kept = self._kept(digest[:_ID_LENGTH])
        return self.live(kept.token.id) if kept and hmac.compare_digest(kept.hash, digest) else None

    def live(self, token_id: str) -> Token | None:
        token = self._token(token_id)
        return None if token is None or token.revoked else token

    def all(self) -> list[Token]:
        stored = (
            name.removeprefix("tokens/").removesuffix(".json") for name in self._control.names("tokens/")
        )
        return [token for token_id in sorted({*self._given, *stored}) if (token := self._token(token_id))]

    def revoke(self, token_id: str, by: str) -> Token:
        if (token := self._token(token_id)) is None:
            raise NotFound(f"there is no token {token_id!r}", remedy="`darebench tokens list` shows the ids.")
        self._control.write(f"revoked/{token_id}.json", _Revocation(by=by, at=datetime.now(UTC)))
        return token.model_copy(update={"revoked": True})

    def end_session(self, by: str, session: str) -> None:
        self._control.write(f"signed-out/{session}.json", _Revocation(by=by, at=datetime.now(UTC)))

    def has_ended(self, session: str) -> bool:
        return self._control.holds(f"signed-out/{session}.json")

    def _token(self, token_id: str) -> Token | None:
        if (kept := self._kept(token_id)) is None:
            return None
        # Any object there revokes it, so damaging a revocation does not bring the token back.
        return kept.token.model_copy(update={"revoked": self._control.holds(f"revoked/{token_id}.json")})

    def _kept(self, token_id: str) -> _Kept | None:
        if not re.fullmatch(f"[0-9a-f]{{{_ID_LENGTH}}}", token_id):
            return None
        return self._given.get(token_id) or self._control.read(f"tokens/{token_id}.json", _Kept)


def _hash(secret: str) -> str:
    return sha256(secret.encode("utf-8", "replace"))


def _keep(secret: str, grant: Grant, by: str) -> _Kept:
    digest = _hash(secret)
    token = Token(**dict(grant), id=digest[:_ID_LENGTH], created=datetime.now(UTC), created_by=by)
    return _Kept(token=token, hash=digest)
