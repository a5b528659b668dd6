"""Keeps the import paths of earlier releases working. Using one gives a `DeprecationWarning`."""

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from types import CodeType, ModuleType
from typing import Any

# Each module's old path, and its path today.
MODULES = {
    "board.attention": "board.selectors.needs_you",
    "board.cards": "board.services.cards",
    "board.coding_access": "board.permissions",
    "board.coding_turns": "board.turns.coding_agents",
    "board.columns": "board.selectors.columns",
    "board.decisions": "board.services.decisions",
    "board.editing": "board.services.transactions",
    "board.flow": "board.flow.moves",
    "board.fuse": "board.flow.fuse",
    "board.gates": "board.permissions",
    "board.host": "board.coding",
    "board.host.admin": "board.coding.admin",
    "board.host.api": "board.coding.api",
    "board.host.cli": "board.coding.cli.main",
    "board.host.commands": "board.coding.cli.commands",
    "board.host.config": "board.coding.schemas.config",
    "board.host.config_watch": "board.coding.loop.config_watch",
    "board.host.contracts": "board.coding.schemas.contracts",
    "board.host.convergence": "board.coding.loop.convergence",
    "board.host.decisions": "board.coding.schemas.decisions",
    "board.host.detached": "board.coding.cli.detached",
    "board.host.diffs": "board.coding.diffs",
    "board.host.display": "board.coding.display",
    "board.host.documents": "board.coding.schemas.reading",
    "board.host.executing": "board.coding.loop.executor",
    "board.host.gates": "board.coding.loop.gates",
    "board.host.holding": "board.coding.cli.foreground",
    "board.host.hosting": "board.coding.services.actions",
    "board.host.logs": "board.coding.logs",
    "board.host.models": "board.coding.models",
    "board.host.on_cards": "board.coding.services.cards",
    "board.host.plans": "board.coding.schemas.plans",
    "board.host.prompts": "board.coding.loop.prompts",
    "board.host.reports": "board.coding.reports",
    "board.host.reviewer": "board.coding.loop.reviewer",
    "board.host.reviewing": "board.coding.loop.evidence",
    "board.host.serializers": "board.coding.serializers",
    "board.host.sessions": "board.coding.services.sessions",
    "board.host.starting": "board.coding.services.starting",
    "board.host.status": "board.coding.schemas.status",
    "board.host.tasks": "board.coding.tasks",
    "board.host.terminal": "board.coding.cli.terminal",
    "board.host.transitions": "board.coding.loop.transitions",
    "board.host.urls": "board.coding.urls",
    "board.host.vcs": "board.coding.vcs",
    "board.host.vcs.base": "board.coding.vcs.base",
    "board.host.vcs.files": "board.coding.vcs.files",
    "board.host.vcs.git": "board.coding.vcs.git",
    "board.host.vcs.ignores": "board.coding.vcs.ignores",
    "board.host.vcs.patches": "board.coding.vcs.patches",
    "board.host.vcs.programs": "board.coding.vcs.programs",
    "board.host.vcs.registry": "board.coding.vcs.registry",
    "board.host.vcs.scope": "board.coding.vcs.scope",
    "board.host.vcs.snapshot": "board.coding.vcs.snapshot",
    "board.host.vcs.stamp_index": "board.coding.vcs.stamp_index",
    "board.host.vcs.survey": "board.coding.vcs.survey",
    "board.host.vcs.surveyed": "board.coding.vcs.surveyed",
    "board.host.vcs.svn": "board.coding.vcs.svn",
    "board.host.vcs.svn_patches": "board.coding.vcs.svn_patches",
    "board.host.vcs.svn_state": "board.coding.vcs.svn_state",
    "board.host.vcs.worktree": "board.coding.vcs.worktree",
    "board.host.verification": "board.coding.loop.verification",
    "board.host.web": "board.coding.cli.web",
    "board.host.working": "board.coding.loop.execution",
    "board.notes": "board.services.notes",
    "board.placement": "board.flow.placement",
    "board.prompts": "board.turns.prompts",
    "board.proposals": "board.services.proposals",
    "board.revisions": "board.services.pipeline_edits",
    "board.routing": "board.flow.routing",
    "board.turns": "board.turns.execution",
    "board.worktrees": "board.coding.services.worktrees",
    "kandev.access.attempts": "kandev.access.throttling",
    "kandev.access.signing_in": "kandev.access.login",
    "kandev.access.trail": "kandev.access.audit",
    "kandev.agents.awaited_calls": "kandev.agents.blocking_calls",
    "kandev.agents.executor_settings": "kandev.agents.executors.settings",
    "kandev.agents.executors.watching": "kandev.agents.executors.monitor",
    "kandev.agents.local.fitting": "kandev.agents.local.truncation",
    "kandev.agents.local.keeper": "kandev.agents.local.leader",
    "kandev.agents.provider": "kandev.agents.providers.default",
    "kandev.agents.provider_api": "kandev.agents.providers.api",
    "kandev.agents.provider_setup": "kandev.agents.providers.setup",
    "kandev.agents.providers.wire": "kandev.agents.providers.transport",
    "kandev.agents.roster": "kandev.agents.teammates",
    "kandev.agents.unsupervised": "kandev.agents.executors.unsupervised",
    "kandev.announcements": "kandev.live.pubsub",
    "kandev.authentication": "kandev.api.authentication",
    "kandev.backups": "kandev.ops.backups",
    "kandev.backups.archive": "kandev.ops.backups.archive",
    "kandev.backups.command": "kandev.ops.backups.command",
    "kandev.backups.restoring": "kandev.ops.backups.restore",
    "kandev.backups.rows": "kandev.ops.backups.rows",
    "kandev.backups.taking": "kandev.ops.backups.backup",
    "kandev.body_limit": "kandev.server.body_limit",
    "kandev.broker": "kandev.server.broker",
    "kandev.children": "kandev.server.children",
    "kandev.commands": "kandev.management.base",
    "kandev.content_security": "kandev.middleware",
    "kandev.database": "kandev.db.connections",
    "kandev.disk": "kandev.ops.disk",
    "kandev.doctor": "kandev.ops.doctor",
    "kandev.environment": "kandev.conf.environment",
    "kandev.error_responses": "kandev.api.exception_handlers",
    "kandev.errors": "kandev.exceptions",
    "kandev.events": "kandev.live.events",
    "kandev.home": "kandev.conf.home",
    "kandev.links": "kandev.access.login_links",
    "kandev.locks": "kandev.db.locks",
    "kandev.logs": "kandev.ops.logging",
    "kandev.markdown": "kandev.utils.markdown",
    "kandev.masking": "kandev.utils.masking",
    "kandev.metrics": "kandev.ops.metrics",
    "kandev.pages": "kandev.live.rendering",
    "kandev.pagination": "kandev.api.pagination",
    "kandev.postgres": "kandev.db.postgres",
    "kandev.postgres.base": "kandev.db.postgres.base",
    "kandev.postgres.operations": "kandev.db.postgres.operations",
    "kandev.presence": "kandev.ops.heartbeats",
    "kandev.redis_urls": "kandev.conf.redis_urls",
    "kandev.roles": "kandev.access.roles",
    "kandev.runs.budget_changes": "kandev.runs.budgets.services",
    "kandev.runs.budgets": "kandev.runs.budgets.reservations",
    "kandev.runs.pipes": "kandev.runs.processes.pipes",
    "kandev.runs.processes": "kandev.runs.processes.groups",
    "kandev.runs.serving": "kandev.runs.worker.main",
    "kandev.runs.spending": "kandev.runs.budgets.spending",
    "kandev.runs.whereabouts": "kandev.runs.worker.affinity",
    "kandev.runs.worker": "kandev.runs.worker.execution",
    "kandev.schema": "kandev.api.schema",
    "kandev.serializers": "kandev.api.fields",
    "kandev.stopping": "kandev.server.shutdown",
    "kandev.supervisor": "kandev.server.supervisor",
    "kandev.text": "kandev.utils.text",
    "kandev.web": "kandev.server.web",
    "workflows.admin.rehousing": "workflows.admin.card_moves",
    "workflows.analysis": "workflows.editing.drafts",
    "workflows.checking": "workflows.validation.checking",
    "workflows.compiler.drawing": "workflows.compiler.graphviz_attributes",
    "workflows.compiler.durations": "kandev.utils.durations",
    "workflows.compiler.meetings": "workflows.compiler.join_points",
    "workflows.compiler.review": "workflows.compiler.rule_context",
    "workflows.compiler.words": "workflows.compiler.spelling",
    "workflows.differences": "workflows.editing.diffs",
    "workflows.directory": "workflows.services.directory",
    "workflows.draft": "workflows.definitions.draft",
    "workflows.errors": "workflows.exceptions",
    "workflows.exchange": "workflows.services.import_export",
    "workflows.graph": "workflows.definitions.graph",
    "workflows.limits": "workflows.definitions.limits",
    "workflows.outlook": "workflows.summaries",
    "workflows.parsers": "workflows.api.parsers",
    "workflows.pictures": "workflows.editing.pictures",
    "workflows.pipeline": "workflows.definitions.pipeline",
    "workflows.pipeline_validation": "workflows.validation.pipelines",
    "workflows.problems": "workflows.validation.problems",
    "workflows.reports": "workflows.validation.reporters",
    "workflows.runner.agent_steps": "workflows.runner.steps.model_turn",
    "workflows.runner.branches": "workflows.runner.machine.branches",
    "workflows.runner.changes": "workflows.runner.machine.changes",
    "workflows.runner.coding_steps": "workflows.runner.steps.coding_turn",
    "workflows.runner.command_steps": "workflows.runner.steps.command",
    "workflows.runner.context": "workflows.runner.machine.context",
    "workflows.runner.deliverable": "workflows.deliveries.text",
    "workflows.runner.deliveries": "workflows.deliveries.destinations",
    "workflows.runner.firings": "workflows.triggers.cron",
    "workflows.runner.goal_gates": "workflows.runner.machine.goal_gates",
    "workflows.runner.hooks": "workflows.triggers.webhooks",
    "workflows.runner.joins": "workflows.runner.machine.joins",
    "workflows.runner.limits": "workflows.runner.machine.limits",
    "workflows.runner.machine": "workflows.runner.machine.interpreter",
    "workflows.runner.notifications": "workflows.deliveries.notifications",
    "workflows.runner.outbox": "workflows.deliveries.outbox",
    "workflows.runner.program": "workflows.runner.machine.program",
    "workflows.runner.rehearsal": "workflows.runner.rehearsal.walk",
    "workflows.runner.reopening": "workflows.runner.machine.retry",
    "workflows.runner.routing": "workflows.runner.machine.routing",
    "workflows.runner.scheduling": "workflows.triggers.schedules",
    "workflows.runner.senders": "workflows.deliveries.senders",
    "workflows.runner.stand_ins": "workflows.runner.rehearsal.outcomes",
    "workflows.runner.state": "workflows.runner.machine.state",
    "workflows.safeguards": "workflows.services.agent_token_rules",
    "workflows.saving": "workflows.services.saving",
    "workflows.schemas": "workflows.definitions.json_schemas",
    "workflows.shapes": "workflows.validation.shapes",
    "workflows.source_text": "workflows.editing.source_text",
    "workflows.sources": "workflows.editing.drafts",
    "workflows.starters": "workflows.editing.starters",
    "workflows.topology": "workflows.definitions.topology",
}
# Each name that was renamed or went to another module, under its old module's path today.
NAMES = {
    "board.coding.cli.commands.PAUSE_BETWEEN_LOOKS": "board.coding.cli.commands.POLL_INTERVAL",
    "board.coding.cli.foreground.Hold": "board.coding.cli.foreground.ForegroundClaim",
    "board.coding.cli.foreground.settle_abandoned_runs": "board.coding.cli.foreground.stop_abandoned_runs",
    "board.coding.cli.foreground.settle_interrupted": "board.coding.cli.foreground.stop_interrupted",
    "board.coding.cli.web.Onlooker": "board.coding.cli.web.ReadOnlyUser",
    "board.coding.loop.execution.PAUSE_BETWEEN_LOOKS": "board.coding.loop.execution.POLL_INTERVAL",
    "board.coding.loop.execution.settling": "board.coding.loop.execution.stopping_on_error",
    "board.turns.execution.SUCCESS": "board.flow.moves.SUCCESS",
    "board.coding.loop.reviewer.ANSWER_FORM": "board.coding.loop.consultation.ANSWER_FORM",
    "board.coding.loop.reviewer.MAX_DIFF_LENGTH": "board.coding.loop.consultation.MAX_DIFF_LENGTH",
    "board.coding.loop.reviewer.REVIEW": "board.coding.loop.consultation.REVIEW",
    "board.coding.loop.reviewer.SCOPE": "board.coding.loop.consultation.SCOPE",
    "board.coding.loop.reviewer.MAX_FINDINGS": "board.coding.loop.verdicts.MAX_FINDINGS",
    "board.coding.loop.reviewer.PAUSE_BETWEEN_LOOKS": "board.coding.loop.reviewer.POLL_INTERVAL",
    "board.coding.services.worktrees.remove_if_spent": "board.coding.services.worktrees.remove_if_unneeded",
    "board.coding.tasks.release_what_is_done_with": "board.coding.tasks.prune_coding_runs",
    "board.coding.tasks.settle_what_commands_left": "board.coding.tasks.recover_abandoned_runs",
    "board.flow.moves.overtake_waiting": "board.flow.moves.fire_earlier_move",
    "board.flow.moves.pass_over_waiting": "board.flow.moves.skip_waiting_move",
    "board.mcp.coding.PAUSE_BETWEEN_LOOKS": "board.mcp.coding.POLL_INTERVAL",
    "board.permissions.require_leave_for_board": "board.permissions.require_may_instruct_board",
    "board.permissions.require_leave_for_card": "board.permissions.require_may_instruct_card",
    "board.receivers.CANCELLED": "board.run_hooks.CANCELLED",
    "board.receivers.keep_cards_whole": "board.receivers.update_cards_after_edit",
    "board.receivers.lock_board_first": "board.run_hooks.lock_board_first",
    "board.receivers.show_why_it_stopped": "board.run_hooks.put_error_on_card",
    "board.selectors.needs_you.Attention": "board.selectors.needs_you.NeedsYou",
    "kandev.access.people.shut_out": "kandev.access.people.revoke_access",
    "kandev.access.permissions.InPerson": "kandev.access.permissions.PeopleOnly",
    "kandev.access.throttling.forgive": "kandev.access.throttling.clear_attempts",
    "kandev.agents.blocking_calls.awaited_run": "kandev.agents.blocking_calls.blocking_run",
    "kandev.agents.executors.adapter.TELLING_ARGUMENTS": "kandev.agents.executors.adapter.SUMMARY_ARGUMENTS",
    "kandev.agents.executors.base.EXECUTORS": "kandev.agents.executors.EXECUTORS",
    "kandev.agents.executors.codex.PAUSE_BETWEEN_LOOKS": "kandev.agents.executors.codex.POLL_INTERVAL",
    "kandev.agents.executors.unsupervised.PAUSE_BETWEEN_LOOKS": "kandev.agents.executors.unsupervised.POLL_INTERVAL",
    "kandev.agents.executors.unsupervised.require_leave_to_instruct": "kandev.agents.executors.unsupervised.require_coding_permission",
    "kandev.agents.health.PATIENCE": "kandev.agents.health.TIMEOUT",
    "kandev.agents.local.checkpoint.in_brief": "kandev.agents.local.checkpoint.error_summary",
    "kandev.agents.local.leader.Keeper": "kandev.agents.local.leader.Leader",
    "kandev.agents.providers.registry.validate_spec": "kandev.agents.providers.specs.validate_spec",
    "kandev.agents.providers.setup.TEST_DEADLINE": "kandev.agents.providers.probing.TEST_DEADLINE",
    "kandev.agents.providers.setup.TEST_PROMPT": "kandev.agents.providers.probing.TEST_PROMPT",
    "kandev.agents.providers.transport.FAULTS": "kandev.agents.providers.faults.FAULTS",
    "kandev.agents.providers.transport.FAULTS_BY_CLASS": "kandev.agents.providers.faults.FAULTS_BY_CLASS",
    "kandev.agents.providers.transport.REJECTED_KEY": "kandev.agents.providers.faults.REJECTED_KEY",
    "kandev.agents.providers.transport.SERVER_FAULT": "kandev.agents.providers.faults.SERVER_FAULT",
    "kandev.agents.providers.transport.TELLING_INTERVAL": "kandev.agents.providers.transport.PROGRESS_INTERVAL",
    "kandev.agents.providers.transport.Wire": "kandev.agents.providers.transport.Transport",
    "kandev.conf.home.alone_in_the_home": "kandev.conf.home.exclusive_home_lock",
    "kandev.conf.home.furnish": "kandev.conf.home.set_up_defaults",
    "kandev.conf.home.turn_to_migrate": "kandev.conf.home.migration_lock",
    "kandev.db.connections.Habits": "kandev.db.connections.ConnectionOptions",
    "kandev.db.connections.PASSING_STATES": "kandev.db.retry.TRANSIENT_STATES",
    "kandev.db.connections.PAUSES_BETWEEN_ATTEMPTS": "kandev.db.retry.PAUSES_BETWEEN_ATTEMPTS",
    "kandev.db.connections.T": "kandev.db.retry.T",
    "kandev.db.connections.habits": "kandev.db.connections.connection_options",
    "kandev.db.connections.is_on_a_server": "kandev.db.connections.is_postgres",
    "kandev.db.connections.is_passing": "kandev.db.retry.is_transient",
    "kandev.db.connections.persistently": "kandev.db.retry.retry_transient",
    "kandev.db.connections.skip_the_line": "kandev.db.connections.bypass_pool",
    "kandev.db.locks.alone_among_hosts": "kandev.db.locks.session_lock",
    "kandev.db.locks.keep_until_commit": "kandev.db.locks.lock_against_deletion",
    "kandev.live.events.PAUSE_BETWEEN_LOOKS": "kandev.live.events.POLL_INTERVAL",
    "kandev.live.pubsub.GATHERING": "kandev.live.pubsub.DEBOUNCE",
    "kandev.ops.disk.NEXT_TO_NOTHING": "kandev.ops.disk.MIN_FREE_BYTES",
    "kandev.ops.heartbeats.show_life": "kandev.ops.heartbeats.record_heartbeat",
    "kandev.ops.logging.about_run": "kandev.ops.logging.run_context",
    "kandev.runs.budgets.reservations.PAUSE_BETWEEN_LOOKS": "kandev.runs.budgets.reservations.POLL_INTERVAL",
    "kandev.runs.budgets.reservations.passed_limit": "kandev.runs.budgets.reservations.exceeded_limit",
    "kandev.runs.management.commands.sweeper.PAUSE_BETWEEN_LOOKS": "kandev.runs.management.commands.sweeper.POLL_INTERVAL",
    "kandev.runs.processes.pipes.PAUSE_BETWEEN_LOOKS": "kandev.runs.processes.pipes.POLL_INTERVAL",
    "kandev.runs.retention.prune_now_and_then": "kandev.runs.retention.prune_if_due",
    "kandev.runs.sweeper.MAX_RESENT": "kandev.runs.waits.MAX_WOKEN",
    "kandev.runs.sweeper.RESEND_AFTER": "kandev.runs.worker.queue.LOOK_AFTER",
    "kandev.runs.worker.affinity.settle_here": "kandev.runs.worker.affinity.pin_to_this_host",
    "kandev.runs.worker.execution.MAX_LOOKED_AT": "kandev.runs.worker.queue.MAX_LOOKED_AT",
    "kandev.runs.worker.execution.next_in_line": "kandev.runs.worker.execution.next_pending_runs",
    "kandev.runs.worker.main.PATIENCE": "kandev.runs.worker.main.RECONNECT_TIMEOUT",
    "kandev.runs.worker.main.PAUSE_BETWEEN_LOOKS": "kandev.runs.worker.main.POLL_INTERVAL",
    "kandev.runs.working_copies.alone_in": "kandev.runs.working_copies.exclusive_working_copy",
    "kandev.runs.working_copies.check_alone": "kandev.runs.working_copies.require_unused",
    "kandev.server.shutdown.LOOK": "kandev.server.shutdown.POLL_INTERVAL",
    "kandev.server.supervisor.PATIENCE_FOR_THE_LAST_SERVER": "kandev.server.supervisor.START_LOCK_TIMEOUT",
    "kandev.server.supervisor.PAUSE_BETWEEN_LOOKS": "kandev.server.supervisor.POLL_INTERVAL",
    "kandev.server.web.MAX_STALL": "kandev.server.web.IDLE_IN_TRANSACTION_TIMEOUT",
    "kandev.server.web.SPARE_CONNECTIONS": "kandev.server.web.POOL_SIZE",
    "workflows.admin.card_moves.RehousingForm": "workflows.admin.card_moves.CardMovesForm",
    "workflows.admin.card_moves.chosen_homes": "workflows.admin.card_moves.chosen_destinations",
    "workflows.admin.mixins.Secretive": "workflows.admin.mixins.HidesSecrets",
    "workflows.compiler.join_points.find_meetings": "workflows.compiler.join_points.find_join_points",
    "workflows.compiler.rule_context.Review": "workflows.compiler.rule_context.RuleContext",
    "workflows.compiler.verdicts.HOST_KEYS": "workflows.compiler.verdicts.RUNNER_KEYS",
    "workflows.compiler.verdicts.HOST_PREFIXES": "workflows.compiler.verdicts.RUNNER_PREFIXES",
    "workflows.deliveries.notifications.tell_of_failure": "workflows.deliveries.notifications.notify_failure",
    "workflows.deliveries.notifications.tell_of_question": "workflows.deliveries.notifications.notify_question",
    "workflows.deliveries.notifications.tell_owner": "workflows.deliveries.notifications.notify_owner",
    "workflows.runner.steps.command.MAX_OUTPUT_BYTES": "workflows.runner.steps.command_output.MAX_OUTPUT_BYTES",
    "workflows.runner.steps.command.MAX_VARIABLE_LENGTH": "workflows.runner.steps.command_variables.MAX_VARIABLE_BYTES",
    "workflows.deliveries.senders.MAX_SUBJECT_LENGTH": "workflows.deliveries.senders.email.MAX_SUBJECT_LENGTH",
    "workflows.deliveries.senders.WEBHOOK_TIMEOUT": "workflows.deliveries.senders.webhook.WEBHOOK_TIMEOUT",
    "workflows.deliveries.senders.WORTH_ANOTHER_TRY": "workflows.deliveries.senders.webhook.RETRYABLE",
    "workflows.editing.source_text.carried_over": "workflows.editing.source_text.preserved_source",
    "workflows.formats.structured.HOST_KEYS": "workflows.formats.structured.API_KEYS",
    "workflows.guard.branches.in_play": "workflows.guard.branches.reachable_nodes",
    "workflows.guard.components.tangle_numbers": "workflows.guard.components.component_numbers",
    "workflows.guard.components.tangles": "workflows.guard.components.cyclic_components",
    "workflows.receivers.report_a_stop": "workflows.tasks.report_a_stop",
    "workflows.runner.execution.MAX_NAP": "workflows.runner.execution.MAX_SLEEP",
    "workflows.runner.execution.PAUSE_BETWEEN_LOOKS": "workflows.runner.execution.POLL_INTERVAL",
    "workflows.runner.foreground.Audience": "workflows.runner.foreground.Observer",
    "workflows.runner.foreground.PATIENCE_AT_THE_END": "workflows.runner.foreground.SHUTDOWN_TIMEOUT",
    "workflows.runner.foreground.PAUSE_BETWEEN_LOOKS": "workflows.runner.foreground.POLL_INTERVAL",
    "workflows.runner.rehearsal.outcomes.Director": "workflows.runner.rehearsal.outcomes.OutcomePicker",
    "workflows.services.agent_token_rules.require_leave_to_change": "workflows.services.agent_token_rules.require_may_change",
    "workflows.services.agent_token_rules.require_leave_to_delete": "workflows.services.agent_token_rules.require_may_delete",
    "workflows.summaries.Outlook": "workflows.summaries.Forecast",
    "workflows.summaries.outlook_of": "workflows.summaries.forecast_of",
    "workflows.validation.pipelines.R": "workflows.validation.pipeline_places.R",
}
# Installed scripts and running processes start these, so they do not warn.
ENTRY_POINTS = {"board.host", "board.host.cli", "board.host.detached"}

_PACKAGES = {old.rpartition(".")[0] for old in MODULES} & MODULES.keys()
_WITH_OLD_NAMES = {old.rpartition(".")[0] for old in NAMES}


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name not in MODULES and name not in _WITH_OLD_NAMES:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin:  # a folder that holds only old bytecode has no origin
            spec.loader = _LoaderWithOldNames(name, spec.origin)
            return spec
        return ModuleSpec(name, _AliasLoader(name, ""), is_package=name in _PACKAGES)


class _AliasLoader(SourceFileLoader):
    """Loads a module that has moved as the very same object, so that patching it works too."""

    def exec_module(self, module: ModuleType) -> None:
        if self.name not in ENTRY_POINTS:
            _warn(self.name, MODULES[self.name])
        if self.name not in _PACKAGES:
            sys.modules[self.name] = import_module(MODULES[self.name])

    def get_code(self, fullname: str) -> CodeType | None:
        """Returns the code for `python -m`."""
        spec = find_spec(MODULES[self.name])
        assert spec is not None
        return SourceFileLoader(spec.name, str(spec.origin)).get_code(spec.name)


class _LoaderWithOldNames(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _ModuleWithOldNames(spec.name)


class _ModuleWithOldNames(ModuleType):
    """A module that has lost some names, or has become a package. Patches are passed on too."""

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            former = import_module(MODULES.get(self.__name__, self.__name__))
            lost = [old.removeprefix(f"{former.__name__}.") for old in NAMES]
            return [each for each in [*vars(former), *lost] if each[0] != "_" and "." not in each]
        if (new := self._locate(name)) is None:
            raise AttributeError(f"module '{self.__name__}' has no attribute '{name}'")
        value = getattr(*new)
        _warn(f"{self.__name__}.{name}", f"{new[0].__name__}.{new[1]}")
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(*new, value) if (new := self._locate(name)) else super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        delattr(*new) if (new := self._locate(name)) else super().__delattr__(name)

    def _locate(self, name: str) -> tuple[ModuleType, str] | None:
        if name.startswith("_"):
            return None
        if new := NAMES.get(old := f"{self.__name__}.{name}"):
            home, _, name = new.rpartition(".")
            return import_module(home), name
        if self.__name__ in MODULES and not find_spec(old):
            return import_module(MODULES[self.__name__]), name
        return None


def _warn(old: str, new: str) -> None:
    warnings.warn(f"{old} is now {new}.", DeprecationWarning, stacklevel=3)
