import warnings

from django.conf import settings

from kandev.body_limit import BodyLimit
from kandev.cli import setup_django
from kandev.handler import Handler

# WhiteNoise reads files synchronously; they are small, so Django's buffering of them is fine.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

setup_django()
application = BodyLimit(Handler(), settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
