from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('orchestration', '0021_knowledge_picks'),
    ]

    operations = [
        migrations.AddField(
            model_name='document',
            name='version',
            field=models.PositiveIntegerField(help_text='Of the code that read and indexed `file`.', null=True),
        ),
        migrations.AddField(
            model_name='knowledgebase',
            name='folder',
            field=models.CharField(blank=True, editable=False, help_text='The name of the one last synced.', max_length=255),
        ),
    ]
