<?xml version="1.0"?>
<testsuites><testsuite name="s"><testcase classname="a" name="passes &amp; ends"/>
<testcase classname="a" name="fails"><failure message="no&#10;">trace <![CDATA[<here>]]></failure></testcase>
<!-- later --><testcase name="waits"><skipped message="later"/></testcase></testsuite></testsuites>
