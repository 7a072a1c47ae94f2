from django.db import models


class Customer(models.Model):
    name = models.CharField(max_length=80)
    email = models.EmailField()
    city = models.CharField(max_length=80, blank=True)
    active = models.BooleanField(default=True)

    class Meta:
        ordering = ["id"]

    def __str__(self):
        return self.name


class Tag(models.Model):
    name = models.CharField(max_length=30)

    def __str__(self):
        return self.name


class Invoice(models.Model):
    number = models.CharField(max_length=20, unique=True)
    customer = models.ForeignKey(Customer, models.CASCADE)
    due = models.DateField()
    paid = models.BooleanField(default=False)
    note = models.CharField(max_length=80, blank=True)
    tags = models.ManyToManyField(Tag, blank=True)

    def __str__(self):
        return self.number


class Line(models.Model):
    invoice = models.ForeignKey(Invoice, models.CASCADE)
    description = models.CharField(max_length=80)
    quantity = models.PositiveIntegerField()

    def __str__(self):
        return f"Line {self.id}"
