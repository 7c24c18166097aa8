from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orchestration", "0003_results"),
    ]

    operations = [
        migrations.AddField(
            model_name="llmconfiguration",
            name="context_tokens",
            field=models.IntegerField(blank=True, null=True, verbose_name="Context size"),
        ),
        migrations.AddField(
            model_name="llmconfiguration",
            name="learnt_context_tokens",
            field=models.IntegerField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="llmconfiguration",
            name="reported_context_tokens",
            field=models.IntegerField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="llmconfiguration",
            name="reported_context_source",
            field=models.CharField(blank=True, editable=False, max_length=20),
        ),
    ]
