from rest_framework import serializers

from kandev.serializers import Form, Text, WholeNumber
from workflows.api.serializers import DiagnosticSerializer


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
