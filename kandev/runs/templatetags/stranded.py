from django import template

from kandev.runs.whereabouts import stranded_runs

register = template.Library()
register.simple_tag(stranded_runs)
