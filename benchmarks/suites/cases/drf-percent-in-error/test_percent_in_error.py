from django.test import TestCase
from rest_framework import serializers


class Offer(serializers.Serializer):
    discount = serializers.IntegerField()

    def validate_discount(self, value):
        raise serializers.ValidationError("At most 50% off.")


class PercentInError(TestCase):
    def test_message_with_percent_sign(self):
        offer = Offer(data={"discount": 70})
        assert not offer.is_valid()
        assert offer.errors == {"discount": ["At most 50% off."]}
