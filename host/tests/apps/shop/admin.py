import csv

from django.contrib import admin
from django.http import HttpResponse

from .models import Customer, Invoice, Line


@admin.register(Customer)
class CustomerAdmin(admin.ModelAdmin):
    list_display = ["name", "email", "city", "active"]
    list_filter = ["active", "city"]
    search_fields = ["name", "email"]
    empty_value_display = ""


class LineInline(admin.TabularInline):
    model = Line
    extra = 1


@admin.register(Invoice)
class InvoiceAdmin(admin.ModelAdmin):
    list_display = ["number", "customer", "due", "paid", "note"]
    list_editable = ["note"]
    list_filter = ["paid"]
    autocomplete_fields = ["customer"]
    inlines = [LineInline]
    actions = ["export"]

    @admin.action(description="Export as CSV")
    def export(self, request, invoices):
        headers = {"Content-Disposition": 'attachment; filename="invoices.csv"'}
        response = HttpResponse(content_type="text/csv", headers=headers)
        csv.writer(response).writerows(invoices.values_list("number", "customer__name", "due"))
        return response
