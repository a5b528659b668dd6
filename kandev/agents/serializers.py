from kandev.agents.models import Teammate
from kandev.serializers import NamedSerializer


class TeammateSerializer(NamedSerializer[Teammate]):
    class Meta:
        model = Teammate
        fields = ["id", "name", "role", "model"]
