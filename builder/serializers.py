from rest_framework import serializers

from kandev.api.fields import Form, Text, WholeNumber
from workflows.api.serializers import DiagnosticSerializer, RemarkSerializer, writes_field


class DraftRequest(Form):
    description = Text()


class VerdictSerializer(Form):
    automatable = serializers.BooleanField()
    summary = Text(allow_blank=True)
    reason = Text(allow_blank=True)
    workflow = serializers.DictField(allow_null=True, help_text="Ready to post to `workflows/`.")
    run_id = WholeNumber()
    ceiling = WholeNumber(allow_null=True)
    diagnostics = DiagnosticSerializer(many=True, default=[])
    mismatches = RemarkSerializer(many=True, default=[])
    notices = RemarkSerializer(many=True, default=[])
    obstacles = RemarkSerializer(many=True, default=[])
    writes = writes_field(default={})
    tool_calls = serializers.ListField(child=Text(), default=[])


class LeaveOutRequest(Form):
    difference = Text(max_length=100, help_text="Its `id` in `proposal.revision.differences`.")
