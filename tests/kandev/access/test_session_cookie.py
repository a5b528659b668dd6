from django.test import Client


def test_an_update_that_crosses_a_change_of_password_keeps_the_new_cookie(client, member):
    member.set_password("an-old-password")
    member.save()
    client.force_login(member)
    update = Client()
    update.cookies["sessionid"] = client.cookies["sessionid"].value
    change = {"current_password": "an-old-password", "new_password": "sakura-tree-91"}
    client.post("/api/v1/me/password/", change, content_type="application/json")
    late = update.get("/people/")
    assert late.status_code == 302  # the old cookie is good for nothing
    assert "sessionid" not in late.cookies
    assert client.get("/people/").status_code == 200
