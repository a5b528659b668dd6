from typing import Any

from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.utils.decorators import method_decorator


class AdminSite(admin.AdminSite):
    """Open to everyone with a role, since the roles hold here as they do elsewhere."""

    site_header = "Kandev admin"
    site_title = "Kandev"
    index_title = "Admin"

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("workflows.view_workflow")

    @method_decorator(login_not_required)
    def login(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        # These import the user model, which is not loaded when the site is made.
        from django.contrib.auth.views import LoginView

        if request.user.is_authenticated and not self.has_permission(request):
            raise PermissionDenied
        sign_in = LoginView.as_view(redirect_authenticated_user=True, next_page="admin:index")
        return sign_in(request)  # type: ignore[return-value]
