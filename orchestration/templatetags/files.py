from django import template

from orchestration.queries.files import reading_of

register = template.Library()
register.filter("reading", reading_of)
